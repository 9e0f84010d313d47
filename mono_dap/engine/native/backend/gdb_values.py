"""C values, through gdb's variable objects. A `frame` is the MI options that select one."""

import re
from contextlib import suppress

from msgspec import Struct

from mono_dap.engine.errors import DebugError
from mono_dap.engine.machine import NativeVariable
from mono_dap.engine.native.backend import rules
from mono_dap.engine.native.backend.mi import CommandFailed, Connection, Payload, Reply, quote

_POINTER = re.compile(r"0x[0-9a-f]+")
_MAX_LISTED = 1000
"""Asked for any children, gdb makes them all, at about 30 s a million."""


class _Handle(Struct, frozen=True):
    frame: str
    name: str


class Values:
    def __init__(self, mi: Connection) -> None:
        self._mi = mi
        self._made = 0
        self._deleted = 0
        self._kept = 0

    async def variables(self, frame: str) -> list[NativeVariable]:
        listing = await self._mi.ask(f"-stack-list-variables {frame} --no-frame-filters --no-values").get()
        ordered = sorted(listing["variables"], key=lambda variable: "arg" not in variable)
        return await self._rows(frame, {variable["name"]: variable["name"] for variable in ordered})

    async def children(self, variable: NativeVariable, start: int, count: int) -> list[NativeVariable]:
        indexes = range(variable.children)[start : start + max(count, 0)]
        if not (indexes and isinstance(handle := variable.handle, _Handle)):
            return []
        if variable.children > _MAX_LISTED:
            path = await self._mi.ask(f"-var-info-path-expression {quote(handle.name)}").get()
            # gdb cannot read back a path that leads through a base class.
            with suppress(CommandFailed):
                first = await self._keep(handle.frame, f"&({path['path_expr']})[0]")
                return await self._rows(handle.frame, {f"[{i}]": f"{first}[{i}]" for i in indexes})
        # A variable object keeps the value that it first had, whatever is assigned or written since.
        self._mi.ask(f"-var-update {handle.name.partition('.')[0]}")
        command = f"-var-list-children --all-values {quote(handle.name)} {indexes.start} {indexes.stop}"
        children = (await self._mi.ask(command).get()).get("children", [])
        return [_variable(handle.frame, _child_name(variable, child["exp"]), child) for child in children]

    async def evaluate(self, frame: str, text: str, *, passive: bool) -> NativeVariable:
        assigns = rules.check_expression(text, passive=passive)
        try:
            is_cpp = await self._is_cpp(frame)
            scope = f"{frame} --language c++" if is_cpp else frame
            try:
                # A variable object hides errors, and would evaluate an assignment again for its children.
                plain = (await self._evaluate(scope, text).get())["value"]
            except CommandFailed as error:
                # A variable object reads only the parts that are asked for.
                if assigns or "max-value-size" not in error.reason:
                    raise
                plain = "{...}"
            if assigns:
                return NativeVariable(text, plain, "")
            in_c = await self._as_c(scope, text, plain) if is_cpp else text
            return _variable(frame, text, await self._create(frame, in_c).get())
        except CommandFailed as error:
            if "may-call-functions" in error.reason:
                raise DebugError("A C expression cannot call a function.") from None
            raise DebugError(f"{error.reason}.") from None

    def forget(self) -> None:
        for number in range(self._deleted, self._made):
            self._mi.ask(f"-var-delete v{number}")
        self._deleted = self._made
        self._kept = 0

    async def _is_cpp(self, frame: str) -> bool:
        """Read as C, the name of a member or of a namespace's variable means a global one, or nothing."""
        self._mi.tell("-gdb-set language auto")
        truth = self._evaluate(frame, "1==1")
        self._mi.tell("-gdb-set language c")
        with suppress(CommandFailed):
            return '"true"' in await truth.line()
        return False

    async def _as_c(self, scope: str, text: str, plain: str) -> str:
        """The children of a variable object that is made in C++ are `public` and `private`, not members."""
        # Only a structure or an array goes by its address, which gdb would give for a bit field too.
        if plain.startswith(("{", '"', "'")):
            with suppress(CommandFailed):
                return "*" + await self._keep(scope, f"&({text})")
        return await self._keep(scope, f"({text})")

    async def _keep(self, scope: str, text: str) -> str:
        """Names a convenience variable that has the value until the process next runs."""
        self._kept += 1
        name = f"$kept{self._kept}"
        await self._evaluate(scope, f"{name}={text}").line()
        return name

    async def _rows(self, frame: str, expressions: dict[str, str]) -> list[NativeVariable]:
        replies = {name: self._create(frame, text) for name, text in expressions.items()}
        found = []
        for name, reply in replies.items():
            try:
                found.append(_variable(frame, name, await reply.get()))
            except CommandFailed as error:
                found.append(NativeVariable(name, f"<{error.reason}>", ""))
        return found

    def _evaluate(self, scope: str, text: str) -> Reply:
        return self._mi.ask(f"-data-evaluate-expression {scope} {quote(' ' + text)}")

    def _create(self, frame: str, text: str) -> Reply:
        self._made += 1
        return self._mi.ask(f"-var-create {frame} v{self._made - 1} * {quote(' ' + text)}")


def _child_name(parent: NativeVariable, name: str) -> str:
    if name.startswith("*"):
        return f"*{parent.name}"
    return f"[{name}]" if name.isdigit() else name


def _variable(frame: str, name: str, record: Payload) -> NativeVariable:
    text = record.get("value") or "<unreadable>"
    pointer = _POINTER.match(text)
    address = int(pointer[0], 16) if pointer else None
    children = 0 if address == 0 else int(record["numchild"])
    handle = _Handle(frame, record["name"])
    return NativeVariable(name, text, record.get("type", ""), children, handle, address)
