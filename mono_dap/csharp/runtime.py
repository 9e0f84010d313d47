"""The debuggee as one evaluation uses it: checked reads, and calls with a deadline."""

import re
from collections.abc import Sequence
from contextlib import suppress

import trio

from mono_dap.csharp.batches import Batches
from mono_dap.csharp.data import Made, string, unwrapped, wrapped
from mono_dap.csharp.errors import Thrown, null_reference
from mono_dap.csharp.spelling import join_pairs, type_name
from mono_dap.engine.errors import DebugError, Unsupported
from mono_dap.engine.interface import Engine, ManagedFrame, Returned
from mono_dap.engine.relations import dereferenced, field_named, implementation, method_taking, methods_named
from mono_dap.engine.types import Field, Method, Type
from mono_dap.engine.values import Composite, Null, Object, Primitive, String, Unavailable, Value
from mono_dap.symbols import ElementType
lazy from mono_dap.csharp.linq.creation import created

_NOT_UTF8 = re.compile("([\\0\\ud800-\\udfff])")
CALL_SECONDS = 3
LOOP_SECONDS = 10


def usable(value: Value) -> Value:
    """A value that was read, in the form in which expressions hold it."""
    if isinstance(value, Unavailable):
        raise DebugError(value.reason)
    return unwrapped(value)


class Runtime:
    def __init__(self, engine: Engine, frame: ManagedFrame) -> None:
        self.engine = engine
        self.frame = frame
        self.calls = 0
        """How many calls have run, each of which may have changed any variable."""
        self.has_assigned = False
        self.batches = Batches(engine)
        self.enumerators: list[Value] = []
        """The debuggee's enumerators that we have begun and not disposed of."""
        self._steps = 0
        self._deadline = trio.current_time() + LOOP_SECONDS

    async def step(self) -> None:
        """One turn of a loop on our side, which must stay cancellable and come to an end."""
        self._steps += 1
        if not self._steps % 64 and trio.current_time() > self._deadline:
            raise DebugError(f"The query timed out after {LOOP_SECONDS} seconds: narrow it, as with Take.")
        if not self._steps % 2048:
            await trio.lowlevel.checkpoint()

    async def dispose(self) -> None:
        """An iterator that is left halfway may hold a lock or a file."""
        while self.enumerators:
            with trio.CancelScope(shield=True), suppress(DebugError):
                await self.call_core(
                    self.engine.types.core("System", "IDisposable"), "Dispose", self.enumerators.pop()
                )

    async def field(self, target: Value, field: Field) -> Value:
        if isinstance(target, Null):
            raise null_reference()
        fields = target.type.instance_fields
        if field not in fields:
            raise DebugError(f"The field {field.name} cannot be read from this {type_name(target.type)}.")
        if isinstance(target, Composite):
            return usable(target.fields[fields.index(field)])
        if not isinstance(target, Object) or not target.handle:
            raise DebugError(f"The field {field.name} is internal to the runtime: use the value itself.")
        return usable(await self.batches.read(target, field, self.calls))

    async def text(self, value: String) -> str:
        """All of a string's units."""
        known = len(value.prefix)
        if known == value.length:
            return value.prefix
        return value.prefix + await self.engine.read_text(value, known, value.length - known)

    async def call(
        self, method: Method, this: Value | None, arguments: Sequence[Value], *, virtual: bool = True
    ) -> Value:
        return usable((await self.call_fully(method, this, arguments, virtual=virtual)).value)

    async def call_fully(
        self, method: Method, this: Value | None, arguments: Sequence[Value], *, virtual: bool
    ) -> Returned:
        outcome = await self._attempt(method, this, arguments, virtual)
        if isinstance(outcome, Object):
            raise Thrown(type_name(outcome.type), await self._message(outcome))
        return outcome

    async def real(self, value: Value, declared: Type, what: str) -> Value:
        """A value in a form that can be handed to the debuggee."""
        if isinstance(value, Made | Composite):
            return await created(self, value, declared, what)
        if not (
            isinstance(value, String) and not value.handle and _NOT_UTF8.search(join_pairs(value.prefix))
        ):
            return value
        # The agent takes text as C's UTF-8, so these units go one by one.
        self.require_calls("Making a string")
        types = self.engine.types
        of, char = types.core("System.Text", "StringBuilder"), types.primitive(ElementType.CHAR)
        builder = await self.call_core(of, ".ctor", None)
        for index, piece in enumerate(_NOT_UTF8.split(value.prefix)):
            part = Primitive(char, ord(piece)) if index % 2 else string(of, piece)
            await self.call_core(of, "Append", builder, (part.type, part))
        return await self.call_core(of, "ToString", builder)

    async def call_core(
        self, owner: Type, name: str, this: Value | None, *arguments: tuple[Type, Value]
    ) -> Value:
        """Calls a method of the core library, chosen by its parameters' types."""
        method = method_taking(owner, name, *(declared for declared, _ in arguments))
        if method is None:
            raise Unsupported(f"This needs {type_name(owner)}.{name}, which the program's runtime lacks.")
        return await self.call(method, this, [value for _, value in arguments])

    async def call_changing(self, owner: Type, name: str, this: Value) -> tuple[Value, Value]:
        """Calls a method without arguments. Also gives `this` as it was left, which matters for a struct."""
        outcome = await self.call_fully(methods_named(owner, name)[0], this, (), virtual=True)
        return usable(outcome.value), outcome.this or this

    def require_calls(self, what: str) -> None:
        if not self.engine.can_call:
            raise Unsupported(
                f"{what} needs a call into the program, which only the soft engine can make, at a stop in C#."
            )

    async def _attempt(
        self, method: Method, this: Value | None, arguments: Sequence[Value], virtual: bool
    ) -> Returned | Object:
        name = f"{type_name(method.owner)}.{method.definition.name.removeprefix('get_')}"
        this = this and await self.real(this, method.owner, name)
        arguments = [
            await self.real(each, method.parameter_type(n), name) for n, each in enumerate(arguments)
        ]
        self.require_calls(name)
        if virtual and this is not None and this.type.is_value_type:
            method = implementation(method, this.type) or method
        arguments = [
            wrapped(each, dereferenced(method.parameter_type(n))) for n, each in enumerate(arguments)
        ]
        self.calls += 1
        with trio.move_on_after(CALL_SECONDS):
            outcome = await self.engine.call(self.frame, method, this, arguments, virtual=virtual)
            return outcome if isinstance(outcome, Returned) else outcome.exception
        raise DebugError(f"{name} timed out after {CALL_SECONDS} seconds and was aborted.")

    async def _message(self, exception: Object) -> str:
        base = self.engine.types.core("System", "Exception")
        getter, field = method_taking(base, "get_Message"), field_named(base, "_message")
        outcome = getter and await self._attempt(getter, exception, (), True)
        message = (
            outcome.value if isinstance(outcome, Returned) else field and await self.field(exception, field)
        )
        return join_pairs(message.prefix) if isinstance(message, String) else "(no message)"
