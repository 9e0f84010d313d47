"""The soft engine's control of the process: events, breakpoints and steps."""

import math
from collections.abc import Collection, Sequence
from typing import NoReturn

import trio

from mono_dap.engine import events
from mono_dap.engine.errors import DebugError, Disconnected, Unsupported
from mono_dap.engine.events import Event
from mono_dap.engine.interface import CodeLocation, ManagedFrame, StepDepth, Thread, Throws
from mono_dap.engine.modules import Module
from mono_dap.engine.soft.agent import Agent
from mono_dap.engine.soft.connection import AgentError, Reply
from mono_dap.engine.soft.data import SoftData
from mono_dap.engine.soft.hits import Hits
from mono_dap.engine.soft.shutdown import ShutdownWatch
from mono_dap.engine.soft.spinner import Spinner
from mono_dap.engine.soft.throws import ThrowRequests
from mono_dap.engine.soft.wire import AgentEvent, EventKind, EventSet, ProtocolError, Tag
from mono_dap.engine.values import Object
from mono_dap.symbols import ElementType

_STEP_DEPTHS = {StepDepth.INTO: 0, StepDepth.OVER: 1, StepDepth.OUT: 2}
_WATCHED = {
    EventKind.THREAD_START: False,
    EventKind.THREAD_DEATH: False,
    EventKind.APPDOMAIN_CREATE: False,
    EventKind.APPDOMAIN_UNLOAD: False,
    EventKind.ASSEMBLY_UNLOAD: False,
    EventKind.USER_LOG: False,
    EventKind.ASSEMBLY_LOAD: True,
    EventKind.USER_BREAK: True,
}
"""Each kind of event that we always want, and whether it suspends."""
_FRAMES_SECONDS = 0.2
_PAUSE_RETRIES = (0.001, 0.01, 0.05, 0.15)
_DETACH_SECONDS = 2


class SoftEngine(SoftData):
    machine = None

    def __init__(self, agent: Agent, search_paths: tuple[str, ...]) -> None:
        super().__init__(agent, search_paths)
        self._report, self._reports = trio.open_memory_channel[EventSet | Event](math.inf)
        self._hits = Hits(agent, self._mirrors, self._threads, self._stacks, self._report.send_nowait)
        self._throws = ThrowRequests(agent, self.types, self._modules)
        self._neighbours = self._modules.neighbours
        self._spinner = Spinner(agent, self._threads)
        self._after_resume = ShutdownWatch(agent, self._threads), self._spinner, self._neighbours
        self._exit_code: int | None = None
        self._announced: set[Module] = set()
        self._step: Reply[int] | None = None
        self.socket_inode = agent.socket_inode
        self.thread_records = self._threads.records
        self._last_throw: tuple[int, int, list[tuple[int, int]]] | None = None

    @property
    def misses_racing_hits(self) -> bool:
        return self._agent.features.misses_racing_hits

    async def open_machine(self) -> NoReturn:
        raise Unsupported("Mono's debugger agent knows nothing of native code.")

    async def serve(self, suspended: bool) -> None:
        problem = None
        async with trio.open_nursery() as nursery:
            for task in self._after_resume:
                nursery.start_soon(task.run)
            try:
                await self._agent.run(suspended, self._report.send_nowait)
            except ProtocolError as error:
                problem = str(error)
            nursery.cancel_scope.cancel()
        self._report.send_nowait(events.Ended(problem=problem))

    # Events

    async def next_event(self) -> Event:
        while True:
            report = await self._reports.receive()
            if isinstance(report, events.Ended):
                return events.Ended(self._exit_code, report.problem)
            if not isinstance(report, EventSet):
                return report
            try:
                if event := await self._translate(report):
                    return event
            except Disconnected, AgentError:
                pass  # What the event is about has gone meanwhile.
            if report.suspends:
                await self.resume()

    async def _translate(self, report: EventSet) -> Event | None:
        event = report.events[0]
        if report.suspends:
            self._spinner.note_halt()
        if report.suspends and self._agent.is_calling(event.thread):
            await self._calls.note_halt(report.events)
            if event.kind != EventKind.ASSEMBLY_LOAD:
                return None
        match event.kind:
            case EventKind.BREAKPOINT:
                thread = await self._threads.number(event.thread)
                return self._hits.hit(thread, [each.request for each in report.events])
            case EventKind.STEP:
                return await self._stepped(event)
            case EventKind.EXCEPTION:
                return await self._thrown(report.events)
            case EventKind.USER_BREAK:
                return events.BreakRequested(await self._threads.number(event.thread))
            case EventKind.USER_LOG:
                return events.Logged(event.message)
            case EventKind.VM_START:
                return await self._started(event, report.suspends)
            case EventKind.ASSEMBLY_LOAD:
                return await self._announce(
                    event.thread, await self._modules.learn_loaded(event.subject), report.suspends
                )
            case EventKind.ASSEMBLY_UNLOAD if module := self._modules.get(event.subject):
                self._modules.forget(module)
                self._hits.forget_module(module)
                return events.ModuleUnloaded(module)
            case EventKind.APPDOMAIN_CREATE if event.subject not in self._modules.domains:
                self._modules.domains.append(event.subject)
            case EventKind.APPDOMAIN_UNLOAD:
                self._modules.forget_domain(event.subject)
            case EventKind.THREAD_START if not self._threads.knows(event.thread):
                return events.ThreadStarted(self._threads.add(event.thread))
            case EventKind.THREAD_DEATH if number := self._threads.remove(event.thread):
                self._hits.forget_thread(number)
                return events.ThreadExited(number)
            case EventKind.VM_DEATH:
                self._exit_code = event.exit_code
        return None

    async def _started(self, event: AgentEvent, is_held: bool) -> Event | None:
        self._report.send_nowait(events.ThreadStarted(self._threads.add(event.thread)))
        self._modules.domains.append(event.subject)
        for kind, suspend in _WATCHED.items():
            self._agent.watch(kind, suspend=suspend)
        return await self._announce(event.thread, await self._modules.learn_domain(event.subject), is_held)

    async def _announce(self, handle: int, modules: list[Module], is_held: bool) -> Event | None:
        fresh = tuple(module for module in modules if module not in self._announced)
        if not fresh:
            return None
        self._announced.update(fresh)
        if not is_held:  # An agent that we attach to tells of what it has loaded before without stopping.
            await self._agent.suspend()
        return events.ModulesLoaded(await self._threads.number(handle), fresh)

    async def _stepped(self, event: AgentEvent) -> Event | None:
        if self._step and self._step.done and event.request == await self._step.outcome():
            await self.disarm_step()
        thread = await self._threads.number(event.thread)
        top = next(iter(await self.frames(thread)), None)
        if isinstance(top, ManagedFrame):
            # The agent ends a step either at a breakpoint of its own, and then reports offset 0, or just
            # before the place where breakpoints are checked.
            self._hits.arrived(thread, top.location, before_check=top.il_offset == event.il_offset)
        return events.StepEnded(thread)

    async def _thrown(self, reports: list[AgentEvent]) -> Event | None:
        event = reports[0]
        thread = await self._threads.number(event.thread)
        escapes = await self._throws.escapes(reports)
        root = self.types.primitive(ElementType.OBJECT)
        (exception,) = await self._decoder.values([(Tag.CLASS, event.subject)], [root])
        # The agent needs minutes to list an overflowed stack, and answers nothing meanwhile.
        if not isinstance(exception, Object) or exception.type.name == "System.StackOverflowException":
            return None
        # An exception that ends the process can be announced twice: where it is, or with no stack left.
        stack = [(frame.method, frame.il_offset) for frame in (await self._stacks.of(thread)).raws]
        before, self._last_throw = self._last_throw, (thread, event.subject, stack)
        if escapes and before and before[:2] == (thread, event.subject) and stack in ([], before[2]):
            return None
        return events.ExceptionThrown(thread, exception, escapes)

    # Running

    async def resume(self) -> None:
        await self._throws.update()
        if self._agent.holds == 1 and (hit := await self._hits.missed()):
            self._report.send_nowait(hit)  # It takes over this hold.
            return
        if self._agent.holds == 1:
            self._stacks.forget()
            self._threads.forget_ahead()
            self._hits.before_running()
        self._agent.resume()
        for task in self._after_resume:
            task.note_resume()
        if not self._neighbours.is_busy:
            self._agent.expect_halt()

    async def pause(self) -> None:
        with trio.CancelScope(shield=True):
            await self._agent.suspend()
            # A thread that is caught on its way out of the agent counts as suspended, shows no frames and
            # runs on. Only another suspension catches it.
            for seconds in _PAUSE_RETRIES:
                if self._agent.holds > 1 or await self._any_has_frames():
                    break
                await self.resume()
                await trio.sleep(seconds)
                await self._agent.suspend()
            threads = await self.threads()
            self._report.send_nowait(events.Paused(threads[0].id if threads else 0))

    async def _any_has_frames(self) -> bool:
        for thread in await self.threads():
            try:
                # The agent does not answer while a thread is in a loop that it cannot stop.
                with trio.move_on_after(_FRAMES_SECONDS):
                    if not await self._agent.frames(await self._threads.held_object(thread.id)):
                        continue
                return True
            except Disconnected:
                raise
            except DebugError:
                continue  # The thread has ended.
        return False

    async def detach(self) -> None:
        with trio.move_on_after(_DETACH_SECONDS, shield=True):
            try:
                await self._agent.dispose()
            except Disconnected:
                return
        self._report.send_nowait(events.Ended())

    async def arm_step(self, thread: int, depth: StepDepth, modules: Collection[Module]) -> None:
        handle = await self._threads.held_object(thread)
        assemblies = await self._modules.any_ids(modules)
        await self.disarm_step()
        step = self._step = self._agent.set_step(handle, _STEP_DEPTHS[depth], [*assemblies.values()])
        # The agent never refuses a thread that it has halted at a statement: that can go with the resume.
        if not self._agent.has_halted(handle) and isinstance(refusal := await step.outcome(), AgentError):
            raise DebugError("The thread is not stopped in managed code.") from refusal

    async def ping(self) -> None:
        """Returns once the agent has answered all that came before."""
        await self._agent.all_threads()

    async def is_parked(self, thread: int) -> bool:
        """Whether a halted thread is waiting inside the agent, rather than in C code that it called."""
        return self._agent.is_parked(await self._threads.held_object(thread))

    async def object_address(self, target: Object) -> int:
        return await self._agent.object_address(target.handle)

    async def disarm_step(self) -> None:
        if step := self._step:
            request = await step.outcome()
            if self._step is step:
                self._step = None
                if isinstance(request, int):
                    self._agent.clear_request(EventKind.STEP, request)
                    self._flush_if_running()

    async def jump(self, frame: ManagedFrame, il_offset: int) -> None:
        handle = await self._threads.held_object(frame.thread)
        if not self._agent.has_halted(handle):
            raise DebugError("Only a thread that stopped at a breakpoint or after a step can be moved.")
        await self._agent.set_position(handle, il_offset)
        # The agent goes on reporting the old position until the thread has run.
        moved = (await self._stacks.of(frame.thread)).frames[0] = ManagedFrame(
            frame.thread, 0, frame.method, il_offset
        )
        self._hits.arrived(frame.thread, moved.location, before_check=True)

    async def add_breakpoints(self, locations: Sequence[CodeLocation]) -> list[int | str]:
        return await self._hits.add(locations)

    async def remove_breakpoints(self, breakpoints: Sequence[int]) -> None:
        self._hits.remove(breakpoints)
        self._flush_if_running()

    async def watch_throws(self, throws: Throws) -> None:
        self._throws.wanted = throws
        await self._throws.update()
        self._flush_if_running()

    async def threads(self) -> list[Thread]:
        return await self._threads.all()

    def _flush_if_running(self) -> None:
        """While the process is held, commands that need no answer can leave with the resume."""
        if not self._agent.holds:
            self._agent.flush()
