"""The soft engine's breakpoints, and the corrections that make the agent report each hit once."""

from collections.abc import Callable, Sequence

import trio

from mono_dap.engine.events import BreakpointHit, Event, Remark
from mono_dap.engine.interface import CodeLocation
from mono_dap.engine.modules import Module
from mono_dap.engine.soft.agent import Agent
from mono_dap.engine.soft.connection import UNLOADED, AgentError
from mono_dap.engine.soft.mirrors import Mirrors
from mono_dap.engine.soft.replies import RawFrame
from mono_dap.engine.soft.stacks import Stacks
from mono_dap.engine.soft.threads import Threads
from mono_dap.engine.soft.wire import EventKind

_LOSSY = (
    "Several threads are passing one breakpoint, and this runtime's debugger agent drops some hits when "
    'they race. For every hit, use Mono 6.12 or "engine": "native".'
)


class Hits:
    def __init__(
        self,
        agent: Agent,
        mirrors: Mirrors,
        threads: Threads,
        stacks: Stacks,
        report: Callable[[Event], None],
    ) -> None:
        self._agent = agent
        self._mirrors = mirrors
        self._threads = threads
        self._stacks = stacks
        self._report = report
        self._locations: dict[int, CodeLocation] = {}
        self._requests: dict[CodeLocation, int] = {}
        self._planted_just_now: set[CodeLocation] = set()
        self._already_told: dict[int, CodeLocation] = {}
        self._last_hit: dict[int, CodeLocation] = {}
        self._first_thread: dict[CodeLocation, int] | None = {}

    async def add(self, locations: Sequence[CodeLocation]) -> list[int | str]:
        methods = await self._mirrors.definition_ids({(at.module, at.token) for at in locations})
        asked = {
            at: self._agent.set_breakpoint(methods[at.module, at.token], at.il_offset)
            for at in locations
            if (at.module, at.token) in methods
        }
        self._planted_just_now.update(asked if self._agent.holds else ())
        results: list[int | str] = []
        with trio.CancelScope(shield=True):
            for at in locations:
                outcome = await asked[at].outcome() if at in asked else AgentError(UNLOADED)
                if isinstance(outcome, int):
                    self._locations[outcome], self._requests[at] = at, outcome
                results.append(outcome if isinstance(outcome, int) else str(outcome))
        return results

    def remove(self, requests: Sequence[int]) -> None:
        for request in requests:
            if at := self._locations.pop(request, None):
                if self._requests.get(at) == request:
                    del self._requests[at]
                self._agent.clear_request(EventKind.BREAKPOINT, request)

    def forget_module(self, module: Module) -> None:
        self._locations = {request: at for request, at in self._locations.items() if at.module is not module}
        self._requests = {at: request for request, at in self._locations.items()}

    def forget_thread(self, thread: int) -> None:
        self._already_told.pop(thread, None)
        self._last_hit.pop(thread, None)

    def arrived(self, thread: int, at: CodeLocation, *, before_check: bool) -> None:
        """A thread is at a place. `before_check`: it has yet to pass the breakpoint check there."""
        self.forget_thread(thread)
        self._last_hit[thread] = at
        if before_check:
            self._already_told[thread] = at

    def hit(self, thread: int, requests: Sequence[int]) -> BreakpointHit | None:
        at = next((self._locations[request] for request in requests if request in self._locations), None)
        if at is not None:
            if self._already_told.pop(thread, None) == at:
                return None
            self._last_hit[thread] = at
            self._note_race(thread, at)
        return BreakpointHit(thread, tuple(requests))

    def before_running(self) -> None:
        """Where no breakpoint is, no hit is going to come that needs to be kept quiet."""
        self._planted_just_now.clear()
        if self._already_told:
            self._already_told = {
                thread: at for thread, at in self._already_told.items() if at in self._requests
            }

    def _note_race(self, thread: int, at: CodeLocation) -> None:
        is_lossy = self._agent.features.misses_racing_hits
        if (
            is_lossy
            and self._first_thread is not None
            and self._first_thread.setdefault(at, thread) != thread
        ):
            self._first_thread = None
            self._report(Remark(_LOSSY))

    async def missed(self) -> BreakpointHit | None:
        """Finds a thread that an older agent has parked at a breakpoint without a word.

        Such a thread looks the same as one that is parked inside the statement, so it counts only if it was
        last seen somewhere else. A thread that comes round to the same breakpoint again can still be missed.
        """
        agent = self._agent
        if not (agent.features.misses_racing_hits and self._locations and self._threads.count > 1):
            return None
        quiet = [
            handle
            for handle in await agent.all_threads()
            if agent.is_held(handle) and not agent.has_halted(handle)
        ]
        for handle, reply in [(handle, agent.frames(handle)) for handle in quiet]:
            thread = self._threads.add(handle)
            at = await self._breakpoint_under(thread, await reply)
            if at and (at in self._planted_just_now or agent.is_throwing(handle)):
                self.arrived(thread, at, before_check=False)
            elif (
                at
                and await self._breakpoint_under(thread, await self._stacks.at_rest(handle)) == at
                and agent.is_parked(handle)
                and not agent.has_halted(handle)
            ):
                self.arrived(thread, at, before_check=True)
                self._note_race(thread, at)
                return BreakpointHit(thread, (self._requests[at],))
        return None

    async def _breakpoint_under(self, thread: int, frames: list[RawFrame]) -> CodeLocation | None:
        last = self._last_hit.get(thread)
        if not frames or (last is None and frames[0].is_native_transition):
            return None
        await self._mirrors.learn_methods(frame.method for frame in frames)
        methods = ((self._mirrors.methods[frame.method], frame.il_offset) for frame in frames)
        places = [
            None if isinstance(m, str) else CodeLocation(m.module, m.token, offset) for m, offset in methods
        ]
        if (
            last
            and not any(at and (at.module, at.token) == (last.module, last.token) for at in places[1:])
            and places[0] != last
        ):
            del self._last_hit[thread]
        return places[0] if places[0] in self._requests and places[0] != self._last_hit.get(thread) else None
