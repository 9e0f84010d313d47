"""What the debugger tells its user without being asked."""

from collections.abc import Callable
from typing import Literal

from msgspec import Struct

from mono_dap.engine.events import ModulesLoaded, ModuleUnloaded, ThreadExited, ThreadStarted
lazy from mono_dap.debugger.breakpoints import Breakpoint


class ProcessStarted(Struct):
    name: str
    pid: int | None
    method: Literal["launch", "attach"]


class Output(Struct):
    category: Literal["stdout", "stderr", "console"]
    text: str


class BreakpointChanged(Struct):
    breakpoint: "Breakpoint"  # noqa: UP037 - a Struct would import it now, in a cycle.


HitReason = Literal["breakpoint", "function breakpoint", "instruction breakpoint", "data breakpoint"]


class Stopped(Struct):
    reason: HitReason | Literal["step", "pause", "entry", "exception", "goto"]
    thread: int
    breakpoints: tuple[int, ...] = ()
    description: str | None = None
    text: str | None = None
    """The exception, or why a condition failed."""


class Finished(Struct):
    """The last notice."""

    exit_code: int | None


Notice = (
    ProcessStarted
    | Output
    | BreakpointChanged
    | Stopped
    | ThreadStarted
    | ThreadExited
    | ModulesLoaded
    | ModuleUnloaded
    | Finished
)
Notify = Callable[[Notice], None]
