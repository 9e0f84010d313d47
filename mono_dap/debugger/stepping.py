"""Steps that follow the source, made from the engine's steps, which end at any sequence point."""

from collections.abc import Sequence

from mono_dap.debugger.sites import Claim, Sites
from mono_dap.debugger.sources import Sources, stopping_offsets
from mono_dap.debugger.user_code import UserCode, has_code
from mono_dap.engine.interface import CodeLocation, Engine, Frame, ManagedFrame, StepDepth
from mono_dap.engine.modules import Module

_RET = 0x2A
_CALL_BYTES = 5


def _managed(frames: Sequence[Frame]) -> list[ManagedFrame]:
    return [frame for frame in frames if isinstance(frame, ManagedFrame)]


class Step:
    """One step of one thread, from being asked for until it arrives or is cancelled."""

    def __init__(
        self,
        engine: Engine,
        sites: Sites,
        sources: Sources,
        user_code: UserCode,
        thread: int,
        depth: StepDepth,
        by_line: bool,
    ) -> None:
        self._sources = sources
        self._modules = set(user_code.modules())
        self.thread = thread
        self._engine = engine
        self._sites = sites
        self._user_code = user_code
        self._depth = depth
        self._by_line = by_line
        self._origin: ManagedFrame | None = None
        self._height = 0
        self._traps: list[Claim] = []

    async def start(self, *, is_deliberate: bool) -> None:
        """`is_deliberate`: the user chose to stop here, so wants to step here whoever's code it is."""
        stack = await self._engine.frames(self.thread)
        frames = _managed(stack)
        if frames and not self._owns(frames[0]):
            self._modules.update(self._foreign_modules(frames, is_deliberate))
        if frames and self._owns(stack[0]):
            self._origin, self._height = frames[0], len(frames)
            await self._advance(frames, self._depth)
        else:
            await self._trap_return(frames)

    def _foreign_modules(self, frames: list[ManagedFrame], is_deliberate: bool) -> set[Module]:
        top, is_framework = frames[0].method.module, self._user_code.is_framework
        if is_framework(top) and not is_deliberate:
            return set()
        return {top, *(frame.method.module for frame in frames if not is_framework(frame.method.module))}

    def _owns(self, frame: Frame) -> bool:
        return (
            isinstance(frame, ManagedFrame)
            and frame.method.module in self._modules
            and has_code(frame.method)
        )

    async def cancel(self) -> None:
        await self._engine.disarm_step()
        traps, self._traps = self._traps, []
        await self._sites.release(traps)

    async def has_arrived(self) -> bool:
        """Asked when the engine's step has ended. If the answer is no, the next one is armed."""
        frames = _managed(await self._engine.frames(self.thread))
        if frames and self._owns(frames[0]) and self._is_elsewhere(frames):
            return True
        await self._advance(frames, StepDepth.INTO if self._depth is StepDepth.INTO else StepDepth.OVER)
        return False

    async def is_trapped(self, thread: int) -> bool:
        """Asked when some thread has hit one of this step's breakpoints."""
        return thread == self.thread and len(_managed(await self._engine.frames(thread))) <= self._height

    def _is_elsewhere(self, frames: list[ManagedFrame]) -> bool:
        top, origin = frames[0], self._origin
        if (place := self._sources.statement(top)) is None:
            return False
        if origin is None or top.method is not origin.method or len(frames) != self._height:
            return True
        if (before := self._sources.statement(origin)) is None:
            return True
        point, start = place.point, before.point
        # Going back to the start of a statement is the next round of a loop, even on the same line.
        if top.il_offset == point.il_offset <= origin.il_offset:
            return True
        self._origin = top
        return (
            (point.document, point.line) != (start.document, start.line) if self._by_line else point != start
        )

    async def _advance(self, frames: list[ManagedFrame], depth: StepDepth) -> None:
        if frames and depth is StepDepth.OVER:
            depth = _depth_for_leaving(frames[0]) or depth
        await self._engine.arm_step(self.thread, depth, self._modules)

    async def _trap_return(self, frames: list[ManagedFrame]) -> None:
        """Waits for a thread that is outside the user's code, perhaps blocked in C, to come back to it."""
        heights = [len(frames) - index for index, frame in enumerate(frames) if self._owns(frame)]
        self._height = heights[0] if heights else 0
        self._traps = [
            (CodeLocation(method.module, method.token, offset), self)
            for method in {frames[-height].method for height in heights}
            for offset in stopping_offsets(method)
        ]
        await self._sites.claim(self._traps)


def _depth_for_leaving(frame: ManagedFrame) -> StepDepth | None:
    """Stepping over a method's end stops in the calling statement, where an engine would finish that too."""
    body, symbols = frame.method.definition.body, frame.method.symbols
    if body is None or frame.il_offset < 0:
        return None
    if symbols is None:
        return StepDepth.INTO if body.il[frame.il_offset] == _RET else None
    points = symbols.sequence_points
    end = next((point.il_offset for point in points if point.il_offset > frame.il_offset), len(body.il))
    rest = body.il[frame.il_offset : end]
    if len(rest) < _CALL_BYTES and (rest == bytes([_RET]) or (end == len(body.il) and rest[-1] == _RET)):
        # No call is left, so the next of the user's code is where the caller or the next callback goes on.
        return StepDepth.INTO
    return StepDepth.OUT if len(points) == 1 else None
