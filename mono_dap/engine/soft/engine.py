"""The soft engine's control of the process: events, breakpoints and steps."""

import math
from collections.abc import Collection, Sequence

import trio

from mono_dap.engine.errors import DebugError, Disconnected
from mono_dap.engine.events import (
    BreakpointHit,
    Ended,
    Event,
    ModulesLoaded,
    ModuleUnloaded,
    Paused,
    StepEnded,
    ThreadExited,
    ThreadStarted,
)
from mono_dap.engine.interface import CodeLocation, ManagedFrame, StepDepth, Thread
from mono_dap.engine.modules import Module
from mono_dap.engine.soft.agent import Agent
from mono_dap.engine.soft.connection import AgentError, Reply
from mono_dap.engine.soft.data import SoftData
from mono_dap.engine.soft.wire import AgentEvent, EventKind, EventSet, ProtocolError

_STEP_DEPTHS = {StepDepth.INTO: 0, StepDepth.OVER: 1, StepDepth.OUT: 2}
_WATCHED = (
    EventKind.THREAD_START,
    EventKind.THREAD_DEATH,
    EventKind.APPDOMAIN_CREATE,
    EventKind.APPDOMAIN_UNLOAD,
    EventKind.ASSEMBLY_UNLOAD,
)


class SoftEngine(SoftData):
    def __init__(self, agent: Agent, search_paths: tuple[str, ...]) -> None:
        super().__init__(agent, search_paths)
        self._report, self._reports = trio.open_memory_channel[EventSet | Event](math.inf)
        self._exit_code: int | None = None
        self._announced: set[Module] = set()
        self._breakpoints: dict[int, CodeLocation] = {}
        self._step_id = 0
        self._about_to_hit: dict[int, CodeLocation] = {}

    async def serve(self, suspended: bool) -> None:
        problem = None
        try:
            await self._agent.run(suspended, self._report.send_nowait)
        except ProtocolError as error:
            problem = str(error)
        self._report.send_nowait(Ended(problem=problem))

    async def next_event(self) -> Event:
        while True:
            report = await self._reports.receive()
            if isinstance(report, Ended):
                return Ended(self._exit_code, report.problem)
            if not isinstance(report, EventSet):
                return report
            try:
                if event := await self._translate(report):
                    return event
            except (Disconnected, AgentError):
                pass  # What the event is about has gone meanwhile.
            if report.suspends:
                await self.resume()

    async def _translate(self, report: EventSet) -> Event | None:
        event = report.events[0]
        match event.kind:
            case EventKind.BREAKPOINT:
                return await self._hit(report.events)
            case EventKind.STEP:
                return await self._stepped(event)
            case EventKind.VM_START:
                return await self._started(event)
            case EventKind.ASSEMBLY_LOAD:
                await self._modules.learn([event.subject])
                return self._announce(
                    await self._threads.number(event.thread), [self._modules[event.subject]]
                )
            case EventKind.ASSEMBLY_UNLOAD if module := self._modules.get(event.subject):
                self._modules.forget(module)
                self._breakpoints = {
                    key: at for key, at in self._breakpoints.items() if at.module is not module
                }
                return ModuleUnloaded(module)
            case EventKind.APPDOMAIN_CREATE:
                self._modules.domains.append(event.subject)
            case EventKind.APPDOMAIN_UNLOAD:
                self._modules.forget_domain(event.subject)
            case EventKind.THREAD_START:
                return ThreadStarted(self._threads.add(event.thread))
            case EventKind.THREAD_DEATH if number := self._threads.remove(event.thread):
                return ThreadExited(number)
            case EventKind.VM_DEATH:
                self._exit_code = event.subject
        return None

    async def _started(self, event: AgentEvent) -> Event | None:
        thread = self._threads.add(event.thread)
        self._modules.domains.append(event.subject)
        for kind in _WATCHED:
            self._agent.watch(kind, suspend=False)
        self._agent.watch(EventKind.ASSEMBLY_LOAD, suspend=True)
        self._report.send_nowait(ThreadStarted(thread))
        return self._announce(thread, await self._modules.learn_domain(event.subject))

    def _announce(self, thread: int, modules: list[Module]) -> Event | None:
        fresh = tuple(module for module in modules if module not in self._announced)
        self._announced.update(fresh)
        return ModulesLoaded(thread, fresh) if fresh else None

    async def _hit(self, events: list[AgentEvent]) -> Event | None:
        thread = await self._threads.number(events[0].thread)
        passed = self._about_to_hit.pop(thread, None)
        hits = tuple(
            e.request for e in events if passed is None or self._breakpoints.get(e.request) != passed
        )
        return BreakpointHit(thread, hits) if hits else None

    async def _stepped(self, event: AgentEvent) -> Event | None:
        if event.request == self._step_id:
            await self.disarm_step()
        thread = await self._threads.number(event.thread)
        self._about_to_hit.pop(thread, None)
        top = next(iter(await self.frames(thread)), None)
        # The agent ends a step either at a breakpoint of its own, and then reports offset 0, or just before
        # the place where breakpoints are checked. In the second case ours would fire once more on resuming.
        if isinstance(top, ManagedFrame) and top.il_offset == event.il_offset:
            here = CodeLocation(top.method.module, top.method.token, top.il_offset)
            self._about_to_hit[thread] = here
        return StepEnded(thread)

    async def resume(self) -> None:
        if self._agent.holds == 1:
            self._stacks.forget()
            if self._about_to_hit:
                planted = set(self._breakpoints.values())
                self._about_to_hit = {
                    thread: at for thread, at in self._about_to_hit.items() if at in planted
                }
        self._agent.resume()

    async def pause(self) -> None:
        with trio.CancelScope(shield=True):
            await self._agent.suspend()
            threads = await self.threads()
            self._report.send_nowait(Paused(threads[0].id if threads else 0))

    async def arm_step(self, thread: int, depth: StepDepth, modules: Collection[Module]) -> None:
        handle = await self._threads.held_object(thread)
        assemblies = await self._modules.any_ids(modules)
        await self.disarm_step()
        with trio.CancelScope(shield=True):
            try:
                self._step_id = await self._agent.set_step(
                    handle, _STEP_DEPTHS[depth], [*assemblies.values()]
                )
            except AgentError as error:
                raise DebugError("The thread is not stopped in managed code.") from error

    async def disarm_step(self) -> None:
        if self._step_id:
            self._agent.clear_request(EventKind.STEP, self._step_id)
            self._step_id = 0
            if not self._agent.holds:
                self._agent.flush()

    async def add_breakpoints(self, locations: Sequence[CodeLocation]) -> list[int | str]:
        agent = self._agent
        assemblies = await self._modules.any_ids({location.module for location in locations})
        methods = {
            (module, token): agent.method_by_token(assemblies[module], token)
            for module, token in {(location.module, location.token) for location in locations}
            if module in assemblies
        }
        requests: list[Reply[int] | AgentError] = []
        results: list[int | str] = []
        with trio.CancelScope(shield=True):
            for location in locations:
                reply = methods.get((location.module, location.token))
                method = await reply.outcome() if reply else AgentError(103)
                requests.append(
                    method
                    if isinstance(method, AgentError)
                    else agent.set_breakpoint(method, location.il_offset)
                )
            for location, request in zip(locations, requests, strict=True):
                outcome = request if isinstance(request, AgentError) else await request.outcome()
                if isinstance(outcome, int):
                    self._breakpoints[outcome] = location
                results.append(outcome if isinstance(outcome, int) else str(outcome))
        return results

    async def remove_breakpoints(self, breakpoints: Sequence[int]) -> None:
        for request in breakpoints:
            if self._breakpoints.pop(request, None):
                self._agent.clear_request(EventKind.BREAKPOINT, request)
        self._agent.flush()

    async def threads(self) -> list[Thread]:
        return await self._threads.all()
