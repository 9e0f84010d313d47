"""What the engine needs of a native debugger. Threads go by the kernel's ids, and all stop together.

Only `next_event` and `interrupt` may be used while the process runs. Plain methods queue their command
and return, so that many cost one round trip; if one fails, `next_event` raises.
"""

from collections.abc import Mapping, Sequence
from enum import Enum
from typing import Protocol

from msgspec import Struct

from mono_dap.engine.errors import DebugError
from mono_dap.engine.events import SpotBound
from mono_dap.engine.machine import AddressSpot, FunctionSpot, Instruction, NativeVariable, Placed, SourceSpot


class DebuggerGone(DebugError):
    """The debugger has ended, and so has let go of the process."""


class Cause(Enum):
    HOOK = "hook"
    TRAP = "trap"
    """A trap instruction that is not the debugger's own. The thread stands after it."""
    SPOT = "spot"
    """A breakpoint or a watchpoint; `Stopped.spots` says which."""
    STEP = "step"
    FAULT = "fault"
    """A signal that `stop_at_faults` asked for. The thread gets it when it is resumed."""
    OTHER = "other"
    """An interrupt, the attach, or a change in the loaded libraries."""


class Stopped(Struct, frozen=True):
    thread: int
    address: int
    cause: Cause
    spots: tuple[int, ...] = ()
    signal: int = 0
    fault_address: int | None = None


class ThreadCreated(Struct, frozen=True):
    thread: int


class ThreadGone(Struct, frozen=True):
    thread: int


class Exited(Struct, frozen=True):
    code: int
    """For a death by signal, 128 plus its number."""


BackendEvent = SpotBound | Stopped | ThreadCreated | ThreadGone | Exited


class Match(Struct, frozen=True):
    """True when the number reached from a register is one of `values`.

    Each offset but the last leads to a pointer to follow. The last leads to a number of `size` bytes.
    """

    register: str
    offsets: tuple[int, ...]
    size: int
    values: frozenset[int]


class NativeFrame(Struct, frozen=True):
    address: int
    function: str | None = None
    library: str | None = None
    path: str | None = None
    line: int | None = None


class Backend(Protocol):
    @property
    def threads(self) -> Sequence[int]:
        """The live threads, oldest first."""

    async def attach(self, pid: int) -> None:
        """A `Stopped` follows. From then on the process gets its signals unseen."""

    async def open_core(self, executable: str, core: str) -> None:
        """Instead of `attach`. A `Stopped` follows, of the thread that the core names first."""

    async def detach(self) -> None:
        """Takes the hooks out and lets the process run. Traps that were hit but not reported are dropped."""

    async def next_event(self) -> BackendEvent:
        """Raises DebugError once the debugger has failed."""

    def resume(self, trap_for: int | None = None) -> None:
        """`trap_for` is a thread that stopped at a trap of the program's own, and is to get its signal."""

    def step(self, thread: int) -> None:
        """Instead of `resume`: one instruction, while the other threads run.

        It ends with `Cause.STEP`, unless another stop cancels it first.
        """

    def resume_only(self, thread: int) -> None:
        """Instead of `resume`: one thread runs, until the next stop."""

    def stop_at_faults(self) -> None:
        """From now on SIGSEGV, SIGBUS, SIGFPE, SIGILL and SIGABRT stop the process."""

    def interrupt(self) -> None:
        """Brings about a `Stopped`. If the process was stopping anyway, a spare one comes later."""

    def stop_at_libraries(self, enabled: bool) -> None:
        """Whether to stop each time libraries are loaded, after an exec too."""

    async def add_hook(self, address: int, *, enabled: bool = True) -> None:
        """Adds a breakpoint, which goes by its address."""

    def set_hook(self, address: int, condition: Sequence[Match] | None) -> None:
        """Makes a hook stop only when every match holds. None turns it off."""

    async def registers(
        self, thread: int, levels: Sequence[int], names: Sequence[str]
    ) -> list[Mapping[str, int]]:
        """Registers in some frames, of which 0 is the innermost. One whose value is lost is left out."""

    def set_registers(self, thread: int, values: Mapping[str, int], level: int = 0) -> None:
        """Changes registers of a frame, wherever its callees have saved them."""

    async def backtrace(self, thread: int, limit: int) -> list[NativeFrame]:
        """At most `limit` frames, innermost first."""

    async def add_spot(self, spot: SourceSpot | FunctionSpot | AddressSpot) -> Placed:
        """Debug information for the program's own libraries is read from the first such need on."""

    async def add_watch(self, address: int, size: int) -> int:
        """A hardware watchpoint on every write, also of the same value. Its id is one of the spots' ids."""

    def remove_spot(self, spot: int) -> None: ...

    async def variables(self, thread: int, level: int) -> list[NativeVariable]:
        """A C frame's arguments, then its locals."""

    async def children(self, variable: NativeVariable, start: int, count: int) -> list[NativeVariable]: ...

    async def evaluate(self, thread: int, level: int, text: str, *, passive: bool) -> NativeVariable:
        """Never calls a function, and if `passive` never assigns."""

    async def disassemble(self, start: int, end: int) -> list[Instruction]:
        """The instructions that start in a range, in Intel syntax, with symbols and C lines."""

    def add_symbols(self, path: str) -> None:
        """Loads an ELF file whose addresses are absolute."""

    def remove_symbols(self, path: str, address: int) -> None:
        """Unloads a file, which describes `address` among others."""
