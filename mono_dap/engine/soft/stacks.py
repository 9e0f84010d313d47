"""Stacks, read only once their thread has really come to rest.

The agent counts a thread as suspended as soon as it finds it in C code, which includes the collector's
polls inside managed loops. Such a thread runs on until it meets a place where the agent can park it. A
tight loop has no such place, unless it is given a breakpoint.
"""

import trio
from msgspec import Struct

from mono_dap.engine.interface import ForeignFrame, Frame, ManagedFrame
from mono_dap.engine.soft.agent import Agent
from mono_dap.engine.soft.mirrors import Mirrors
from mono_dap.engine.soft.replies import RawFrame
from mono_dap.engine.soft.threads import Threads
from mono_dap.engine.soft.wire import EventKind
from mono_dap.engine.types import Method

_SETTLE_SECONDS = 0.2
_GLANCE_SECONDS = 0.003
_POLL_SECONDS = 0.0005
_PROBE_SECONDS = 1


class Stack(Struct):
    raws: list[RawFrame]
    frames: list[Frame]


class Stacks:
    def __init__(self, agent: Agent, threads: Threads, mirrors: Mirrors) -> None:
        self._agent = agent
        self._threads = threads
        self._mirrors = mirrors
        self._cache: dict[int, Stack] = {}
        self._began: float | None = None

    def forget(self) -> None:
        self._cache, self._began = {}, None

    def known_top(self, thread: int) -> Frame | None:
        return next(iter(self._cache[thread].frames), None) if thread in self._cache else None

    async def of(self, thread: int) -> Stack:
        cache = self._cache  # A resume replaces it, so that a late answer is not kept.
        if thread not in cache:
            raws = await self.at_rest(await self._threads.held_object(thread))
            await self._mirrors.learn_methods(raw.method for raw in raws)
            frames: list[Frame] = []
            for depth, raw in enumerate(raws):
                method = self._mirrors.methods[raw.method]
                if isinstance(method, str):
                    frames.append(ForeignFrame(thread, depth, method))
                else:
                    il_offset = -1 if raw.is_native_transition else raw.il_offset
                    frames.append(ManagedFrame(thread, depth, method, il_offset))
            cache[thread] = Stack(raws, frames)
        return cache[thread]

    async def at_rest(self, handle: int) -> list[RawFrame]:
        """The frames of a thread that is parked, or blocked in C."""
        agent = self._agent
        raws = await agent.frames(handle)
        if agent.is_parked(handle) or (raws and raws[0].is_native_transition):
            return raws
        if self._began is None:
            self._began = trio.current_time()
        # Most threads without frames have none for good, such as those of an idle pool.
        deadline = self._began + (_SETTLE_SECONDS if raws else _GLANCE_SECONDS)
        probe = await self._mirrors.harmless_method()
        traps: dict[int, list[int]] = {}
        try:
            while not await self._has_parked(handle, probe) and trio.current_time() < deadline:
                if raws and raws[0].method not in traps:
                    traps[raws[0].method] = await self._trap(raws[0].method)
                await trio.sleep(_POLL_SECONDS)
                raws = await agent.frames(handle)
                if raws and raws[0].is_native_transition:
                    return raws
        finally:
            for requests in traps.values():
                for request in requests:
                    agent.clear_request(EventKind.BREAKPOINT, request)
        return await agent.frames(handle)

    async def _has_parked(self, handle: int, probe: int) -> bool:
        """A second suspension can overtake the probe. The parked thread then answers only after a resume."""
        with trio.move_on_after(_PROBE_SECONDS):
            return await self._agent.probe_parked(handle, probe)
        return True

    async def _trap(self, method_id: int) -> list[int]:
        await self._mirrors.learn_methods([method_id])
        method = self._mirrors.methods[method_id]
        points = method.symbols.sequence_points if isinstance(method, Method) and method.symbols else ()
        asked = [self._agent.set_breakpoint(method_id, point.il_offset) for point in points]
        with trio.CancelScope(shield=True):
            outcomes = [await reply.outcome() for reply in asked]
        return [outcome for outcome in outcomes if isinstance(outcome, int)]
