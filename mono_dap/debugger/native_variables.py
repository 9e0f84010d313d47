"""What only a native debugger can show: the variables of C code, and registers."""

from collections.abc import Sequence

from mono_dap.debugger.rows import Expandable, Row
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
    def __init__(self, machine: Machine, frame: Frame, whole: NativeVariable, path: str) -> None:
        super().__init__(machine, frame)
        self._whole = whole
        self._path = path
        self.indexed, self.named = (whole.children, 0) if whole.type.endswith("]") else (0, whole.children)

    async def elements(self, start: int, count: int) -> Sequence[Row]:
        parts = await self.machine.native_children(self._whole, start, count)
        return [
            native_row(self.machine, self.frame, part, f"{self._path}[{index}]", f"[{index}]")
            for index, part in enumerate(parts, start)
        ]

    async def members(self) -> Sequence[Row]:
        parts = await self.machine.native_children(self._whole, 0, self.named) if self.named else ()
        whole, dot = self._path, "->" if self._whole.type.endswith("*") else "."
        return [
            native_row(
                self.machine,
                self.frame,
                part,
                f"(*{whole})" if part.name.startswith("*") else whole + dot + part.name,
            )
            for part in parts
        ]


def native_row(
    machine: Machine, frame: Frame, variable: NativeVariable, path: str, name: str | None = None
) -> Row:
    parts = _Parts(machine, frame, variable, path) if variable.children else None
    return Row(name or variable.name, variable.text, variable.type, path, parts, memory=variable.address)
