"""C values, through gdb's variable objects. A `frame` is the MI options that select one."""

import re

from mono_dap.engine.errors import DebugError
from mono_dap.engine.machine import NativeVariable
from mono_dap.engine.native.backend import rules
from mono_dap.engine.native.backend.mi import CommandFailed, Connection, Payload, Reply, quote

_POINTER = re.compile(r"0x[0-9a-f]+")


class Values:
    def __init__(self, mi: Connection) -> None:
        self._mi = mi
        self._made = 0
        self._deleted = 0

    async def variables(self, frame: str) -> list[NativeVariable]:
        listing = await self._mi.ask(f"-stack-list-variables {frame} --no-frame-filters --no-values").get()
        ordered = sorted(listing["variables"], key=lambda variable: "arg" not in variable)
        replies = {name: self._create(frame, name) for name in dict.fromkeys(v["name"] for v in ordered)}
        found = []
        for name, reply in replies.items():
            try:
                found.append(_variable(name, await reply.get()))
            except CommandFailed as error:
                found.append(NativeVariable(name, f"<{error.reason}>", ""))
        return found

    async def children(self, variable: NativeVariable, start: int, count: int) -> list[NativeVariable]:
        if not variable.children or count <= 0:
            return []
        command = f"-var-list-children --all-values {quote(str(variable.handle))} {start} {start + count}"
        children = (await self._mi.ask(command).get()).get("children", [])
        return [_variable(f"[{c['exp']}]" if c["exp"].isdigit() else c["exp"], c) for c in children]

    async def evaluate(self, frame: str, text: str, *, passive: bool) -> NativeVariable:
        assigns = rules.check_expression(text, passive=passive)
        try:
            # A variable object hides errors, and would evaluate an assignment again for its children.
            plain = await self._mi.ask(f"-data-evaluate-expression {frame} {quote(' ' + text)}").get()
            if assigns:
                return NativeVariable(text, plain["value"], "")
            return _variable(text, await self._create(frame, text).get())
        except CommandFailed as error:
            if "may-call-functions" in error.reason:
                raise DebugError("A C expression cannot call a function.") from None
            raise DebugError(f"{error.reason}.") from None

    def forget(self) -> None:
        for number in range(self._deleted, self._made):
            self._mi.ask(f"-var-delete v{number}")
        self._deleted = self._made

    def _create(self, frame: str, text: str) -> Reply:
        self._made += 1
        return self._mi.ask(f"-var-create {frame} v{self._made - 1} * {quote(' ' + text)}")


def _variable(name: str, record: Payload) -> NativeVariable:
    text = record.get("value") or "<unreadable>"
    pointer = _POINTER.match(text)
    address = int(pointer[0], 16) if pointer else None
    children = 0 if address == 0 else int(record["numchild"])
    return NativeVariable(name, text, record.get("type", ""), children, record["name"], address)
