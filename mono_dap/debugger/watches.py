"""Breakpoints that a step plants, each set with the test that tells its own hits from others'."""

from collections.abc import Iterable, Sequence

from mono_dap.debugger.machines import Identity, identity_of, is_first_run, this_of
from mono_dap.engine.interface import CodeLocation, Engine, Frame, ManagedFrame
from mono_dap.engine.types import Method


def managed(frames: Sequence[Frame]) -> list[ManagedFrame]:
    return [frame for frame in frames if isinstance(frame, ManagedFrame)]


def places(method: Method, offsets: Iterable[int]) -> set[CodeLocation]:
    return {CodeLocation(method.module, method.token, offset) for offset in offsets}


class FrameWatch:
    """Waits for one thread to be in a frame that it has now, or in a caller of that."""

    def __init__(self, locations: set[CodeLocation], thread: int, height: int) -> None:
        self.locations = locations
        self.thread = thread
        self.height = height

    async def matches(self, engine: Engine, frames: list[ManagedFrame]) -> bool:
        return frames[0].thread == self.thread and len(frames) <= self.height


class MachineWatch:
    """Waits for one call of an iterator or an async method to go on, on whichever thread."""

    def __init__(self, locations: set[CodeLocation], method: Method, identity: Identity | None) -> None:
        self.locations = locations
        self.method = method
        self.identity = identity
        self.running_at: tuple[int, int] | None = None
        """The thread and the height of its frame, while an async method is not suspended."""

    async def matches(self, engine: Engine, frames: list[ManagedFrame]) -> bool:
        if self.running_at is not None:
            # The call may get its task, and be resumed elsewhere, before we hear that it has suspended.
            thread, height = self.running_at
            stack = managed(await engine.frames(thread))
            if len(stack) >= height and stack[-height].method is self.method:
                self.identity = (
                    await identity_of(engine, await this_of(engine, stack[-height])) or self.identity
                )
                if (frames[0].thread, len(frames)) == self.running_at:
                    return True
        if is_first_run(frames, 0):
            return False
        found = await identity_of(engine, await this_of(engine, frames[0]))
        return found is not None and self.identity is not None and found <= self.identity


Watch = FrameWatch | MachineWatch
