"""The machine of an engine that only watches a process, beside Mono's own debugger agent."""

import struct

import pytest
import trio

from mono_dap.engine import events, native
from mono_dap.engine.interface import StepDepth
from mono_dap.engine.process import Child
from tests.native.driving import SOURCE, Driver, environment, marker
from tests.support import toolchain
from tests.support.debugging import native_debugger

HANDSHAKE = b"DWP-Handshake"


async def exactly(stream, size):
    data = b""
    while len(data) < size:
        data += (more := await stream.receive_some(size - len(data)))
        assert more
    return data


async def version(agent):
    await agent.send_all(struct.pack(">IIBBB", 11, 1, 0, 1, 1))
    while True:
        length, _, is_reply = struct.unpack(">IIB", await exactly(agent, 9))
        body = await exactly(agent, length - 9)
        if is_reply:
            return body


@pytest.mark.parametrize("debugger", ["gdb", "lldb"])
def test_steps_and_the_agent_take_turns(debugger):
    native_debugger(debugger)

    async def script(d, child, agent):
        await d.go(events.Paused)
        await child.stdin.send_all(b"\n")
        await d.run_to("call")
        before = await d.machine.registers(d.frames[0])
        for _ in range(2):
            async with d.engine.agent_running():
                assert b"mono" in await version(agent)
                assert await d.machine.registers(d.frames[0]) == before
        assert await d.machine.native_frames(d.event.thread) == d.frames
        assert d.engine.thread_for_record(8) is None
        assert marker(await d.step(StepDepth.INTO)) == "twice"
        assert marker(await d.step(StepDepth.OUT)) == "call"
        assert marker(await d.step(StepDepth.OUT)) == "p-invoke"
        assert marker(await d.step(StepDepth.OVER)) == "after"
        assert await d.finish() == 17

    async def main():
        (listener,) = await trio.open_tcp_listeners(0, host="127.0.0.1")
        option = f"transport=dt_socket,address=127.0.0.1:{listener.socket.getsockname()[1]},suspend=n"
        command = [toolchain.runtime("6.8"), "--debug", f"--debugger-agent={option}"]
        child = Child([*map(str, command), str(toolchain.compile_csharp(SOURCE)), "wait"], env=environment())
        try:
            with trio.fail_after(30):
                async with listener, await listener.accept() as agent:
                    await agent.send_all(await exactly(agent, len(HANDSHAKE)))
                    await child.stdout.receive_some()
                    settings = {"debugger": debugger, "debugger_path": None, "search_paths": ()}
                    async with native.attach(child.pid, **settings) as engine:
                        await script(Driver(engine), child, agent)
        finally:
            await child.aclose()

    trio.run(main)


def test_faults_that_become_exceptions_pass_in_a_process_with_precompiled_code():
    toolchain.tool("gdb")

    async def main():
        command = [toolchain.runtime("6.8"), "-O=-inline", toolchain.compile_csharp(SOURCE), "wait"]
        child = Child(list(map(str, command)), env=environment())
        try:
            with trio.fail_after(30):
                await child.stdout.receive_some()
                async with native.attach(
                    child.pid, debugger="gdb", debugger_path=None, search_paths=()
                ) as engine:
                    d = Driver(engine)
                    await d.go(events.Paused)
                    await child.stdin.send_all(b"\n")
                    assert await d.finish() == 17
        finally:
            await child.aclose()

    trio.run(main)
