"""What only a native debugger can show: the variables of C code, and registers."""

from collections.abc import Sequence

from mono_dap.debugger.rows import Expandable, Row, then
from mono_dap.engine.interface import Frame
from mono_dap.engine.machine import Machine, NativeVariable


class NativeContainer(Expandable):
    def __init__(self, machine: Machine, frame: Frame) -> None:
        super().__init__(frame)
        self.machine = machine


class NativeLocals(NativeContainer):
    async def members(self) -> Sequence[Row]:
        variables = await self.machine.native_variables(self.frame)
        return [native_row(self.machine, self.frame, each, each.name) for each in variables]


class Registers(NativeContainer):
    async def members(self) -> Sequence[Row]:
        found = await self.machine.registers(self.frame)
        return [Row(name, f"{value:#018x}", "", memory=value) for name, value in found.items()]


class _Parts(NativeContainer):
    def __init__(
        self, machine: Machine, frame: Frame, whole: NativeVariable, operand: str | None, is_pointer: bool
    ) -> None:
        """`operand` is the expression that a part's name follows."""
        super().__init__(machine, frame)
        self._whole = whole
        self._operand = operand
        self._is_pointer = is_pointer
        self.indexed, self.named = (whole.children, 0) if whole.type.endswith("]") else (0, whole.children)

    async def elements(self, start: int, count: int) -> Sequence[Row]:
        parts = await self.machine.native_children(self._whole, start, count)
        return [self._row(part, f"[{index}]") for index, part in enumerate(parts, start)]

    async def members(self) -> Sequence[Row]:
        parts = await self.machine.native_children(self._whole, 0, self.named) if self.named else ()
        return [self._row(part, part.name) for part in parts]

    def _row(self, part: NativeVariable, name: str) -> Row:
        if not part.name.startswith("<anonymous"):
            return native_row(self.machine, self.frame, part, self._path(part), name)
        # An anonymous union has no expression, and its members are named as if they were its owner's.
        parts = _Parts(self.machine, self.frame, part, self._operand, self._is_pointer)
        return Row(name, part.text, part.type, None, parts if part.children else None)

    def _path(self, part: NativeVariable) -> str | None:
        target = self._operand and f"(*{self._operand})"
        if part.name.startswith("*"):
            return target
        if part.name.startswith("["):
            return then(target if self._is_pointer else self._operand, part.name)
        # A base class is named by its type. Its members get no expression either: others may hide them.
        if not part.name.isidentifier() or part.name == part.type:
            return None
        return then(self._operand, ("->" if self._is_pointer else ".") + part.name)


def native_row(
    machine: Machine, frame: Frame, variable: NativeVariable, path: str | None, name: str | None = None
) -> Row:
    is_pointer = variable.address is not None
    parts = _Parts(machine, frame, variable, path, is_pointer) if variable.children else None
    return Row(name or variable.name, variable.text, variable.type, path, parts, memory=variable.address)
