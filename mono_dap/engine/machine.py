"""The process below the runtime: C code, instructions, registers and memory.

An engine that has a native debugger offers this beside `Engine`, in the same manner: reads need a halted
process, breakpoints can change while it runs, and nothing ever calls into it.
"""

from collections.abc import Collection, Sequence
from typing import Protocol

from msgspec import Struct

from mono_dap.engine.interface import Frame, ManagedFrame, StepDepth
from mono_dap.engine.modules import Module
from mono_dap.engine.types import Field, Method
from mono_dap.engine.values import Object


class SourceSpot(Struct, frozen=True):
    path: str
    line: int


class FunctionSpot(Struct, frozen=True):
    """The first statement of a C function."""

    name: str


class AddressSpot(Struct, frozen=True):
    address: int


class DataSpot(Struct, frozen=True):
    """A write that the program makes to a field: not the collector's, which may move the object."""

    field: Field
    target: Object | None
    """None for a static field, which is the one that `frame` sees."""
    frame: ManagedFrame


Spot = SourceSpot | FunctionSpot | AddressSpot | DataSpot


class Placed(Struct, frozen=True):
    """A native breakpoint. One that is not bound waits for a library to load."""

    id: int
    is_bound: bool
    path: str | None = None
    line: int | None = None


class NativeVariable(Struct, frozen=True):
    """A C variable, as the native debugger shows it."""

    name: str
    text: str
    type: str
    children: int = 0
    handle: object = None
    """For `Machine.children`, until the process next runs."""
    address: int | None = None
    """Where a pointer points."""


class Instruction(Struct, frozen=True):
    address: int
    code: bytes
    text: str
    symbol: str | None = None
    path: str | None = None
    """With `line`, the source of C code."""
    line: int | None = None
    method: Method | None = None
    """With `il_offset`, the source of managed code."""
    il_offset: int | None = None


class Machine(Protocol):
    async def add_spots(self, spots: Sequence[Spot]) -> list[Placed | str]:
        """Gives for each its breakpoint, or why it has none. `SpotHit` and `SpotBound` tell of them."""

    async def remove_spots(self, ids: Sequence[int]) -> None: ...

    async def arm_native_step(
        self, thread: int, depth: StepDepth, modules: Collection[Module], *, by_instruction: bool
    ) -> None:
        """Like `Engine.arm_step`, which it replaces and whose `disarm_step` forgets it, from any code.

        By instruction it ends after one, which for OVER may be a whole call. Otherwise it ends on the next
        line of C whose source file exists, in the managed caller right after its call, or for INTO at the
        first sequence point of a callback in one of `modules`.
        """

    async def native_frames(self, thread: int) -> Sequence[Frame]:
        """The stack with its C frames and every frame's address. The other methods take these frames."""

    async def native_variables(self, frame: Frame) -> list[NativeVariable]:
        """The arguments and locals of a C frame."""

    async def native_children(
        self, variable: NativeVariable, start: int, count: int
    ) -> list[NativeVariable]: ...

    async def native_evaluate(self, frame: Frame, text: str, *, passive: bool) -> NativeVariable:
        """A C expression. It never calls a function, and if `passive` it never assigns."""

    async def registers(self, frame: Frame) -> dict[str, int]:
        """Those whose value is known in the frame."""

    async def disassemble(self, address: int, skip: int, count: int) -> list[Instruction | None]:
        """`count` instructions, from `skip` after the one at an address, or before it if that is negative.

        None stands for one that cannot be read. The debugger's own patches do not show.
        """

    async def read_memory(self, address: int, size: int) -> bytes:
        """As many of the bytes as can be read, from the first on."""

    async def write_memory(self, address: int, data: bytes) -> None: ...

    async def address_of(self, target: Object) -> int:
        """Where an object is until the process next runs: for an array or a string, its first element."""
