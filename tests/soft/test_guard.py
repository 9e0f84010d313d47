"""Commands that would abort or hang a real debuggee are refused, and it runs on to its usual end."""

import os
import signal
import socket

import pytest
import trio

from mono_dap.engine import events, soft
from mono_dap.engine.interface import CodeLocation, Slot, SlotKind
from mono_dap.engine.process import Child
from mono_dap.engine.soft.agent import Agent, UnsafeCommand
from mono_dap.engine.soft.network import connected_pair
from mono_dap.engine.soft.wire import EventKind, Features
from mono_dap.harness.markers import line_of
from tests.support import toolchain
from tests.support.processes import suspend


async def run_to_ready(engine):
    while not isinstance(event := await engine.next_event(), events.BreakpointHit):
        for module in event.modules if isinstance(event, events.ModulesLoaded) else ():
            if module.name == "Guarded":
                (document,) = module.symbols.documents
                (place,) = module.symbols.resolve(document, line_of(document.path, "ready"))
                await engine.add_breakpoints([CodeLocation(module, place.token, place.il_offset)])
        if isinstance(event, events.Halt):
            await engine.resume()
    return (await engine.frames(event.thread))[0]


async def refused_commands(engine, frame):
    agent = engine._agent
    slots = {local.name: Slot(SlotKind.LOCAL, local.slot) for local in frame.method.symbols.locals}
    text, numbers, plain = await engine.read_slots(frame, [slots["text"], slots["numbers"], slots["plain"]])
    thread = await engine._threads.held_object(frame.thread)
    (assembly,) = (await engine._modules.any_ids([frame.method.module])).values()
    open_type = await agent.type_by_name(assembly, "Open`1")
    await agent.type_info(open_type)
    open_fields = await agent.type_fields(open_type)
    return thread, [
        lambda: agent.frame_values(thread, 0, [len(slots)]),
        lambda: agent.frame_values(thread, 0, [-2]),
        lambda: agent.frame_values(thread, 99, [0]),
        lambda: agent.array_values(numbers.handle, 1, 3),
        lambda: agent.array_values(numbers.handle, -1, 1),
        lambda: agent.array_values(plain.handle, 0, 0),
        lambda: agent.array_dimensions(text.handle),
        lambda: agent.string_length(plain.handle),
        lambda: agent.string_units(text.handle, -1, 2),
        lambda: agent.string_units(numbers.handle, 0, 1),
        lambda: agent.thread_name(plain.handle),
        lambda: agent.frames(text.handle),
        lambda: agent.type_info(0),
        lambda: agent.type_info(99999),
        lambda: agent.method_info(99999),
        lambda: agent.object_values(plain.handle, [99999]),
        lambda: agent.set_breakpoint(0, 0),
        lambda: agent.watch(EventKind.BREAKPOINT, suspend=True),
        lambda: agent.watch(EventKind.STEP, suspend=True),
        lambda: agent.static_values(open_type, thread, open_fields),
        lambda: agent.type_by_name(assembly, "Guarded, Guarded"),
    ]


def at_ready(runtime, act):
    """`act` gets the engine, the top frame and the process id, and resumes. The program must then finish."""
    program = toolchain.compile_csharp("Guarded.cs")
    children = []

    async def spawn(preparation):
        command = [runtime, *preparation.runtime_options, program]
        children.append(Child(command, inherited_fd=preparation.inherited_fd))
        return children[0].pid

    async def scenario():
        async with soft.launch(spawn, search_paths=()) as engine:
            await act(engine, await run_to_ready(engine), children[0].pid)
            while not isinstance(event := await engine.next_event(), events.Ended):
                if isinstance(event, events.Halt):
                    await engine.resume()
        assert await children[0].wait() == 42

    async def main():
        try:
            with trio.fail_after(30):
                await scenario()
        finally:
            await children[0].aclose()

    trio.run(main)


def test_fatal_commands_never_reach_the_agent(runtime):
    async def act(engine, frame, _):
        thread, commands = await refused_commands(engine, frame)
        for command in commands:
            with pytest.raises(UnsafeCommand):
                command()
        await engine.resume()
        with pytest.raises(UnsafeCommand):
            engine._agent.frames(thread)

    at_ready(runtime, act)


def test_a_resume_right_behind_a_probe_leaves_no_thread_parked(runtime):
    async def act(engine, frame, pid):
        agent = engine._agent
        thread = await engine._threads.held_object(frame.thread)
        method = await engine._mirrors.harmless_method()
        agent._parked_threads.clear()
        suspend(pid)  # So that the agent finds both commands waiting.
        with trio.move_on_after(0):
            await agent.probe_parked(thread, method)
        agent.resume()
        os.kill(pid, signal.SIGCONT)

    at_ready(runtime, act)


def test_a_unix_socket_is_refused():
    ours, theirs = socket.socketpair()
    with ours, theirs, pytest.raises(UnsafeCommand, match="TCP"):
        Agent(ours)


def test_an_old_agent_is_not_asked_to_step_a_thread_that_may_be_in_native_code():
    ours, theirs = connected_pair()
    with ours, theirs:
        agent = Agent(ours)
        agent.features = Features.of(2, 44)
        with pytest.raises(UnsafeCommand, match="not parked"):
            agent.set_step(1, 0, [])
