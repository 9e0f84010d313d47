"""What an engine reports.

A `Halt` holds every thread until one `Engine.resume` answers it. Threads can halt at the same moment,
so several may be outstanding; the process runs when the last one is answered.
"""

from msgspec import Struct

from mono_dap.engine.modules import Module
from mono_dap.engine.values import Object


class Halt(Struct, frozen=True):
    thread: int


class ModulesLoaded(Halt, frozen=True):
    """The modules are in the type system, and none of their code has run yet."""

    modules: tuple[Module, ...]


class BreakpointHit(Halt, frozen=True):
    breakpoints: tuple[int, ...]


class StepEnded(Halt, frozen=True):
    """The step is over and no longer armed. Breakpoints at the place where it ended are not reported."""


class Paused(Halt, frozen=True):
    """The answer to `Engine.pause`. `thread` is any live thread."""


class ExceptionThrown(Halt, frozen=True):
    """The thread is at the throw, and no handler or filter has run yet or, at most, filters have."""

    exception: Object
    escapes: bool = False
    """The engine knows that no `when` filter outside the core library takes it."""


class BreakRequested(Halt, frozen=True):
    """The program called Debugger.Break."""


class SpotHit(Halt, frozen=True):
    """A thread has hit native breakpoints. For a field, it stands right after the write."""

    spots: tuple[int, ...]


class Crashed(Halt, frozen=True):
    """A thread stands at a fault that is going to end the process, before the runtime has seen it."""

    description: str
    """Such as "Segmentation fault at address 0x0" or "Stack overflow"."""


class SpotBound(Struct, frozen=True):
    """A native breakpoint that was waiting for a library has been bound."""

    spot: int
    path: str | None
    line: int | None


class Logged(Struct, frozen=True):
    """The program called Debugger.Log."""

    text: str


class Remark(Struct, frozen=True):
    """Something about the engine itself that the user should know."""

    text: str


class ModuleUnloaded(Struct, frozen=True):
    """The module is out of the type system, and its breakpoints are gone."""

    module: Module


class ThreadStarted(Struct, frozen=True):
    thread: int


class ThreadExited(Struct, frozen=True):
    thread: int


class Ended(Struct, frozen=True):
    """The last event: the process, or our hold on it, is gone."""

    exit_code: int | None = None
    problem: str | None = None
    """Set when the engine failed rather than the program ended."""


Event = Halt | SpotBound | Logged | Remark | ModuleUnloaded | ThreadStarted | ThreadExited | Ended
