"""A source-level step, as traps at the sequence points where it can end.

The thread runs freely in between. In the methods on its stack the traps are guarded, so that only the
frames that were there at the start hit them. A step into calls also traps the entry of every user method,
and takes in the new frame when the thread enters one.
"""

from collections.abc import Collection, Sequence

from msgspec import Struct

from mono_dap.engine.interface import StepDepth
from mono_dap.engine.native.runtime.amd64 import Guard
from mono_dap.engine.native.runtime.bodies import Body
from mono_dap.engine.native.runtime.code import CodeMap
from mono_dap.engine.native.stacks import Activation, Stacks
from mono_dap.engine.native.traps import Wanted


class _Watch(Struct):
    """The innermost frame of one body that can end the step."""

    guard: Guard
    level: int | None
    """Its place in the stack at the start, unless it is a new frame."""


class Step:
    def __init__(
        self, thread: int, depth: StepDepth, images: Collection[int], stack: Sequence[Activation]
    ) -> None:
        self.thread = thread
        self._depth = depth
        self._images = images
        self._stack = stack
        self._watches: dict[Body, _Watch] = {}

    @classmethod
    async def arm(cls, stacks: Stacks, thread: int, depth: StepDepth, images: Collection[int]) -> Step:
        stack = await stacks.activations(thread)
        step = cls(thread, depth, images, stack)
        managed = [(level, frame.body) for level, frame in enumerate(stack) if frame.body and frame.method]
        levels: dict[Body, list[int]] = {}
        for level, body in managed[depth is StepDepth.OUT :]:
            if body.method and body.method.image in images and body.entry:
                levels.setdefault(body, []).append(level)
        # In a prologue or an epilogue the frame register does not tell the frame.
        unsettled = [found[0] for found in levels.values() if not stack[found[0]].is_set_up]
        settled = {
            body: [level for level in found if level not in unsettled] for body, found in levels.items()
        }
        firsts = {body: found[0] for body, found in settled.items() if found}
        for (body, level), base in zip(
            firsts.items(), await stacks.bases(thread, list(firsts.values())), strict=True
        ):
            step._watches[body] = _Watch(Guard(base, or_outer=len(settled[body]) > 1), level)
        for body, found in levels.items():
            if found[0] in unsettled:
                step._watches[body] = _Watch(Guard(await stacks.floor(thread, found[0]), or_outer=True), None)
        return step

    @property
    def entering(self) -> Collection[int]:
        """The images in which any method that is called ends the step."""
        return self._images if self._depth is StepDepth.INTO else ()

    def bind(self, wanted: Wanted, code: CodeMap) -> None:
        """Adds the step's traps to `wanted`."""
        for body, watch in self._watches.items():
            if code.holds(body):
                for point, site in body.stops.values():
                    if not (point.mid_statement and self._depth is StepDepth.OVER):
                        wanted[site] = site.guarded(watch.guard)
                if body.entry and watch.level is not None:
                    wanted[body.entry] = body.entry.guarded(watch.guard)
        for image in self.entering:
            for bodies in code.methods_of(image).values():
                for body in bodies:
                    if entry := body.entry:
                        wanted[entry] = entry.trapping

    def reached(self, body: Body, address: int, base: int) -> bool:
        """The thread has hit a trap in a frame whose frame register is `base`. Does the step end there?"""
        if body.entry and address == body.entry.after:
            self._entered(body, base)
            return False
        watch = self._watches.get(body)
        if watch is None or base < watch.guard.base or (base > watch.guard.base and not watch.guard.or_outer):
            return False
        point = next((point for point, site in body.stops.values() if site.after == address), None)
        return point is not None and not (point.mid_statement and self._depth is StepDepth.OVER)

    def callers(self, body: Body, base: int) -> Sequence[Activation] | None:
        """The frames outside the one in which the step has ended, if they are known not to have changed."""
        watch = self._watches[body]
        return (
            self._stack[watch.level + 1 :] if watch.level is not None and base == watch.guard.base else None
        )

    def _entered(self, body: Body, base: int) -> None:
        # A new frame in the place of an old one: framework code has called the method again.
        for other, watch in list(self._watches.items()):
            if watch.level is not None and watch.guard.base <= base:
                if watch.guard.or_outer:
                    self._watches[other] = _Watch(Guard(base + 1, or_outer=True), None)
                else:
                    del self._watches[other]
        if body.method and body.method.image in self.entering:
            self._watches[body] = _Watch(Guard(base, or_outer=True), None)
