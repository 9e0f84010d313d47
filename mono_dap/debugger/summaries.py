"""The one line that stands for an object or a struct: from its fields, DebuggerDisplay or ToString."""

import re
from collections.abc import Awaitable, Callable, Sequence
from functools import lru_cache

from msgspec import structs

from mono_dap.csharp.data import Made, integer
from mono_dap.csharp.spelling import type_name
from mono_dap.csharp.tuples import is_tuple, tuple_items
from mono_dap.debugger.display import Format, display, plain_text
from mono_dap.debugger.members import attribute_of
from mono_dap.debugger.reading import field
from mono_dap.debugger.triggers import parse_log_message
from mono_dap.engine.collections import collection_base, contents_of
from mono_dap.engine.errors import DebugError, Disconnected, Unsupported
from mono_dap.engine.relations import implementation, method_taking
from mono_dap.engine.types import Type
from mono_dap.engine.values import Composite, Object, String, Value
from mono_dap.symbols import ElementType
lazy from mono_dap.debugger.inspector import Look

_MAX_NESTING = 4
_MAX_CHARACTERS = 1024
# The first of these bits that a task's flags have tells its status.
_TASK_STATES = {
    0x200000: "Faulted",
    0x400000: "Canceled",
    0x1000000: "RanToCompletion",
    0x800000: "WaitingForChildrenToComplete",
    0x20000: "Running",
    0x10000: "WaitingToRun",
    0x2000000: "WaitingForActivation",
}

_Style = Callable[["Summarizer", Value], Awaitable[str | None]]


class Summarizer:
    def __init__(self, look: Look, format: Format, nesting: int = 0) -> None:
        self._look = look
        self._engine = look.engine
        self._format = format
        self._nesting = nesting

    async def text(self, value: Value) -> str:
        text = display(value, self._format)
        if text is None and not self._format.raw and self._nesting < _MAX_NESTING:
            try:
                text = await (Summarizer._made if isinstance(value, Made) else _style_of(value.type))(
                    self, value
                )
            except Disconnected:
                raise
            except Unsupported:
                pass
            except DebugError as error:
                text = f"{{{type_name(value.type)}}} <{error}>"
            if text and len(text) > _MAX_CHARACTERS:
                text = text[:_MAX_CHARACTERS] + "…"
        return f"{{{type_name(value.type)}}}" if text is None else text

    async def _inner(self, value: Value, format: Format | None = None) -> str:
        format = format or structs.replace(self._format, unquoted=False)
        return await Summarizer(self._look, format, self._nesting + 1).text(value)

    async def _named(self, members: Sequence[tuple[str, Value]]) -> str:
        return ", ".join([f"{name} = {await self._inner(value)}" for name, value in members])

    async def _nothing(self, value: Value) -> None:
        return None

    async def _made(self, value: Value) -> str:
        assert isinstance(value, Made)
        if value.items is None:
            return f"{{ {await self._named(value.members)} }}"
        if value.type.rank and value.type.element:
            return f"{{{type_name(value.type.element)}[{len(value.items)}]}}"
        return ", ".join(filter(None, [await self._named(value.members), f"Count = {len(value.items)}"]))

    async def _anonymous(self, value: Value) -> str:
        assert isinstance(value, Object)
        fields = value.type.instance_fields
        (values,) = await self._engine.read_fields([(value, fields)])
        names = [each.name.removeprefix("<").partition(">")[0] for each in fields]
        return f"{{ {await self._named(list(zip(names, values, strict=True)))} }}"

    async def _tuple(self, value: Value) -> str:
        assert isinstance(value, Composite)
        return f"({', '.join([await self._inner(each) for each in tuple_items(value)])})"

    async def _pair(self, value: Value) -> str:
        assert isinstance(value, Composite)
        bare = structs.replace(self._format, unquoted=True)
        return f"{{[{', '.join([await self._inner(each, bare) for each in value.fields])}]}}"

    async def _span(self, value: Value) -> str | None:
        length = await field(self._engine, value, "_length")
        return f"{{{type_name(value.type)}[{integer(length)}]}}" if length else None

    async def _collection(self, value: Value) -> str | None:
        if contents := await contents_of(self._engine, value):
            return f"Count = {contents.count}"
        return await self._attributed(value)

    async def _task(self, value: Value) -> str | None:
        # Its own DebuggerDisplay would give the task an id.
        if (flags := await field(self._engine, value, "m_stateFlags")) is None:
            return None
        status = next((name for bit, name in _TASK_STATES.items() if integer(flags) & bit), "Created")
        result = await field(self._engine, value, "m_result") if status == "RanToCompletion" else None
        if result is None or result.type.name.endswith(".VoidTaskResult"):
            return f"Status = {status}"
        return f"Status = {status}, Result = {await self._inner(result)}"

    async def _exception(self, value: Value) -> str:
        message = await field(self._engine, value, "_message")
        if not isinstance(message, String) and self._engine.can_call:
            message = await self._look.inside(value, "Message", summary=True)
        detail = f": {plain_text(message.prefix)}" if isinstance(message, String) else ""
        return f"{{{type_name(value.type)}{detail}}}"

    async def _delegate(self, value: Value) -> str | None:
        method = await self._look.inside(value, "Method.ToString()", summary=True)
        if not isinstance(method, String):
            return None
        return (
            "{Method = {"
            + re.sub(r"<(\w*)>[bm]__\w+", r"\1.lambda", plain_text(method.prefix)).replace(" .", " ")
            + "}}"
        )

    async def _attributed(self, value: Value) -> str | None:
        found = attribute_of(value.type, "DebuggerDisplay")
        if found is None or not isinstance(template := found[1].arguments[0], str):
            return None
        parts = parse_log_message(template)
        for index in range(1, len(parts), 2):
            text, format = Format(hex=self._format.hex).split(parts[index])
            try:
                parts[index] = await self._inner(await self._look.inside(value, text, summary=True), format)
            except Disconnected, Unsupported:
                raise
            except DebugError as error:
                parts[index] = f"<{error}>"
        return "".join(parts)

    async def _to_string(self, value: Value) -> str | None:
        method = method_taking(value.type.system.primitive(ElementType.OBJECT), "ToString")
        assert method is not None
        text = await self._look.call(value, method, summary=True)
        return f"{{{plain_text(text.prefix)}}}" if isinstance(text, String) else None


_BY_BASE: dict[str, _Style] = {
    "System.Collections.DictionaryEntry": Summarizer._pair,
    "System.Collections.Generic.KeyValuePair`2": Summarizer._pair,
    "System.Delegate": Summarizer._delegate,
    "System.Exception": Summarizer._exception,
    "System.ReadOnlySpan`1": Summarizer._span,
    "System.Span`1": Summarizer._span,
    "System.Threading.Tasks.Task": Summarizer._task,
}


@lru_cache(maxsize=4096)
def _style_of(of: Type) -> _Style:
    if is_tuple(of):
        return Summarizer._tuple
    if of.name.startswith(("<>f__AnonymousType", "<>__AnonType")):
        return Summarizer._anonymous
    attributed = attribute_of(of, "DebuggerDisplay")
    if attributed and not attributed[0].name.startswith("System."):
        return Summarizer._attributed
    if style := next((_BY_BASE[each.name] for each in of.lineage() if each.name in _BY_BASE), None):
        return style
    if collection_base(of):
        return Summarizer._collection
    if attributed:
        return Summarizer._attributed
    root = method_taking(of.system.primitive(ElementType.OBJECT), "ToString")
    own = implementation(root, of) if root else None
    is_overridden = own is not None and own.owner.name not in ("System.Object", "System.ValueType")
    return Summarizer._to_string if is_overridden else Summarizer._nothing
