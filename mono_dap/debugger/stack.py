"""A thread's stack as the source has it."""

import os
from collections.abc import Sequence
from itertools import dropwhile
from typing import TypeGuard

from msgspec import Struct

from mono_dap.debugger import machines
from mono_dap.debugger.frame_names import method_name
from mono_dap.debugger.generated import is_async, kickoff_of
from mono_dap.debugger.sources import Source, Sources, listing_place
from mono_dap.debugger.stop import Stop
from mono_dap.debugger.user_code import UserCode
from mono_dap.engine.interface import Engine, ForeignFrame, Frame, ManagedFrame, has_source

_MAX_STARTERS = 3


class Label(ForeignFrame, frozen=True):
    """A heading between frames."""


class Position(Struct):
    source: Source
    line: int
    column: int = 1
    end_line: int | None = None
    end_column: int | None = None


class FrameView(Struct):
    name: str
    position: Position | None
    is_user_code: bool


def has_native_source(frame: Frame) -> TypeGuard[ForeignFrame]:
    return isinstance(frame, ForeignFrame) and has_source(frame.path)


def _without_waiting(frames: list[Frame]) -> list[Frame]:
    """Drops the runtime and the C library from the top of a managed thread's stack."""
    rest = list(dropwhile(lambda frame: isinstance(frame, ForeignFrame) and frame.is_plumbing, frames))
    return rest if rest and isinstance(rest[0], ManagedFrame) else frames


async def source_stack(engine: Engine, stop: Stop, thread: int, *, just_my_code: bool) -> Sequence[Frame]:
    """An async method is one frame, not three, and once it has been resumed its awaiters follow it."""
    if thread not in stop.stacks:
        frames = list(await (engine.machine.native_frames if engine.machine else engine.frames)(thread))
        if engine.machine and just_my_code and not (stop.is_native and thread == stop.cause.thread):
            frames = _without_waiting(frames)
        suspects = [
            index
            for index, frame in enumerate(frames)
            if isinstance(frame, ManagedFrame) and frame.method.definition.name == "MoveNext"
        ]
        resumed = None
        for index in reversed(suspects):
            frame = frames[index]
            if isinstance(frame, ManagedFrame) and is_async(frame.method.definition):
                if machines.is_first_run(frames, index):
                    _drop_starters(frames, index, frame)
                else:
                    resumed = frame
        if resumed and (awaiters := await machines.awaiters_of(engine, resumed)):
            after = frames.index(resumed) + 1
            frames[after:after] = [
                Label(thread, -1, "[Awaited by]"),
                *awaiters,
                Label(thread, -1, "[Resumed by]"),
            ]
        stop.stacks[thread] = frames
    return stop.stacks[thread]


def _drop_starters(frames: list[Frame], index: int, move_next: ManagedFrame) -> None:
    kickoff = kickoff_of(move_next.method.definition)
    for count, frame in enumerate(frames[index + 1 : index + 1 + _MAX_STARTERS], 1):
        if isinstance(frame, ManagedFrame) and frame.method.definition is kickoff:
            del frames[index + 1 : index + 1 + count]
            return


def view_frame(frame: Frame, sources: Sources, user_code: UserCode, *, as_il: bool = False) -> FrameView:
    if isinstance(frame, ForeignFrame):
        if has_native_source(frame) and frame.path and frame.line:
            return FrameView(frame.name, Position(frame.path, frame.line), True)
        name = f"{os.path.basename(frame.library)}!{frame.name}" if frame.library else frame.name
        return FrameView(name, None, False)
    if as_il:
        place = listing_place(frame.method, frame.il_offset)
    else:
        place = sources.nearest(frame, search=not user_code.is_framework(frame.method.module))
    position = None
    if place:
        point = place.point
        position = Position(place.source, point.line, point.column or 1)
        if (point.end_line, point.end_column) > (point.line, point.column):
            position.end_line, position.end_column = point.end_line, point.end_column
    caveat = f" [{frame.caveat}]" if frame.caveat else ""
    return FrameView(method_name(frame.method) + caveat, position, user_code.owns(frame))
