"""What every engine does.

An engine runs the process and reads it. It knows nothing of lines, names or display. Reads take and
return batches, since round trips are the cost that matters, and need a halted process. Any method may
be called while another is waiting, and may be cancelled. Failures are `DebugError`s.

An engine is opened by an async context manager. On entry the process is on its way to a first
`ModulesLoaded`; on exit the engine's own tasks, processes and files are gone.
"""

import os
from collections.abc import Collection, Sequence
from enum import Enum, StrEnum
from typing import Protocol

from msgspec import Struct

from mono_dap.engine.events import Event
from mono_dap.engine.modules import Module
from mono_dap.engine.types import Field, Method, Type, TypeSystem
from mono_dap.engine.values import Array, Object, String, Value
lazy from mono_dap.engine.machine import Machine

METHOD_ENTRY = -1


class CodeLocation(Struct, frozen=True):
    """The one coordinate of the whole program. It covers every instantiation of a generic method.

    The runtime can stop at each visible statement, right after each call, and at `METHOD_ENTRY`, where
    `this` and the arguments can be read.
    """

    module: Module
    token: int
    il_offset: int


class Thread(Struct, frozen=True):
    id: int
    name: str | None


class ManagedFrame(Struct, frozen=True):
    thread: int
    handle: int
    """The engine's own name for this frame."""
    method: Method
    il_offset: int
    """The last sequence point reached, which in a caller is in the calling statement. -1 in the prologue."""
    address: int | None = None
    caveat: str | None = None
    """What cannot be known of this frame, such as its exact line, with the flag that would help."""

    @property
    def location(self) -> CodeLocation:
        return CodeLocation(self.method.module, self.method.token, self.il_offset)


class ForeignFrame(Struct, frozen=True):
    """A frame with no metadata behind it: C code, a runtime stub or an emitted method."""

    thread: int
    handle: int
    name: str
    address: int | None = None
    library: str | None = None
    path: str | None = None
    line: int | None = None
    is_plumbing: bool = False
    """Whether it is native code of the runtime or the system, with no source at hand."""


Frame = ManagedFrame | ForeignFrame


def has_source(path: str | None) -> bool:
    """Whether the file that native code was built from is here. Only then is that code the user's."""
    return path is not None and os.path.isfile(path)


class SlotKind(StrEnum):
    THIS = "this"
    ARGUMENT = "argument"
    LOCAL = "local"


class Slot(Struct, frozen=True):
    """A variable of a frame: `this`, a parameter by position (not counting `this`) or a local by IL slot."""

    kind: SlotKind
    index: int = 0

    def type_in(self, method: Method) -> Type:
        """Its declared type. That of a struct's `this` is the struct."""
        if self.kind is SlotKind.THIS:
            return method.owner
        return (method.parameter_type if self.kind is SlotKind.ARGUMENT else method.local_type)(self.index)


class StepDepth(Enum):
    INTO = "into"
    """To the next sequence point that the thread reaches in any frame."""
    OVER = "over"
    """To the next sequence point in the top managed frame or, once that is gone, in a caller."""
    OUT = "out"
    """To the first sequence point in a caller, which is the one right after the call if all goes well."""


class Throws(Enum):
    """Which exceptions an engine reports. It may report more than it was asked for."""

    NONE = "none"
    ESCAPING = "escaping"
    """Those that no managed handler is going to catch."""
    ALL = "all"


class Returned(Struct, frozen=True):
    """The outcome of a call. `this` and `arguments` are as the method left them, for structs and `ref`."""

    value: Value
    this: Value | None
    arguments: Sequence[Value]


class Threw(Struct, frozen=True):
    exception: Object


class Engine(Protocol):
    types: TypeSystem

    @property
    def can_call(self) -> bool:
        """Whether `call` works. If not, it raises `Unsupported`."""

    @property
    def misses_racing_hits(self) -> bool:
        """Whether a thread can pass a breakpoint or a step's end unreported while another one halts."""

    @property
    def machine(self) -> Machine | None:
        """The native side, if there is one yet."""

    async def open_machine(self) -> Machine:
        """The native side, attaching a native debugger if need be. Raises if there can be none."""

    async def next_event(self) -> Event:
        """Waits for what happens next. Only one task calls this, and never again after `Ended`."""

    async def resume(self) -> None:
        """Answers one `Halt`. Frames and references read before are void. An armed step stays armed."""

    async def pause(self) -> None:
        """Brings about one `Paused`, whether or not other halts are outstanding."""

    async def arm_step(self, thread: int, depth: StepDepth, modules: Collection[Module]) -> None:
        """Makes the thread halt with `StepEnded` once it has gone that far, in one of `modules`.

        Recursive calls and other threads do not end the step; an exception handler in the frame or in a
        caller does. Replaces the step that was armed before.
        """

    async def disarm_step(self) -> None:
        """Forgets the armed step, if there is one."""

    async def add_breakpoints(self, locations: Sequence[CodeLocation]) -> list[int | str]:
        """Gives for each sequence point its breakpoint's id, or why it has none. Works while running."""

    async def remove_breakpoints(self, breakpoints: Sequence[int]) -> None:
        """Works while running. Hits that are already on their way may still be reported."""

    async def watch_throws(self, throws: Throws) -> None:
        """Chooses the exceptions to report, at first none. Works while running."""

    async def jump(self, frame: ManagedFrame, il_offset: int) -> None:
        """Moves a top frame that halted at a breakpoint or a step's end to one of its statements.

        The thread's frames are void afterwards. A breakpoint at the new place is not reported on resuming.
        """

    async def detach(self) -> None:
        """Lets the process run on with nothing of ours left in it. `Ended` follows."""

    def read_ahead(self, thread: int) -> None:
        """The user has been shown a stop in this thread, so the engine may fetch what editors ask next."""

    async def threads(self) -> list[Thread]:
        """The program's threads, the main thread first. Works while running."""

    async def frames(self, thread: int) -> Sequence[Frame]:
        """A thread's whole stack, innermost first, without the runtime's wrappers and trampolines."""

    async def read_slots(self, frame: ManagedFrame, slots: Sequence[Slot]) -> list[Value]:
        """A by-reference variable, such as a struct's `this`, gives the value that it refers to."""

    async def read_fields(self, reads: Sequence[tuple[Object, Sequence[Field]]]) -> list[list[Value]]:
        """Some instance fields of each of some objects."""

    async def read_statics(self, frame: ManagedFrame, fields: Sequence[Field]) -> list[Value]:
        """Static fields, not constants, as the frame's thread and domain see them. Runs no code."""

    async def read_elements(self, array: Array, start: int, count: int) -> list[Value]:
        """Elements in row-major order, counted from zero whatever the bounds."""

    async def read_text(self, string: String, start: int, count: int) -> str:
        """Part of a string, in the form of `String.prefix`."""

    async def read_pointer(self, frame: ManagedFrame, address: int, of: Type, size: int | None) -> Value:
        """What a pointer leads to. `size` bytes must be readable; None says that the runtime vouches."""

    async def write_slot(self, frame: ManagedFrame, slot: Slot, value: Value) -> None:
        """Writes through a by-reference variable. In all writes, the value fits the declared type."""

    async def write_field(self, target: Object, field: Field, value: Value) -> None:
        """Changes an instance field."""

    async def write_static(self, frame: ManagedFrame, field: Field, value: Value) -> None:
        """Changes a static field of a type that has been initialized."""

    async def write_element(self, array: Array, position: int, value: Value) -> None:
        """Changes an element, counted as in `read_elements`."""

    async def identity(self, target: Object) -> int:
        """A number that stays this object's while the process runs, and is very unlikely to be another's."""

    async def call(
        self,
        frame: ManagedFrame,
        method: Method,
        this: Value | None,
        arguments: Sequence[Value],
        *,
        virtual: bool = True,
    ) -> Returned | Threw:
        """Runs a closed method on the frame's thread alone, with breakpoints off. Cancelling aborts it.

        Arguments have their parameters' types, or are boxed to them. A constructor with no `this` makes
        an object. Frames and references stay good.
        """
