"""C code, crashes, instructions, memory and data breakpoints, on the engine by itself."""

import signal
import subprocess

import pytest
import trio
from hypothesis import given
from hypothesis import strategies as st

from mono_dap.engine import events
from mono_dap.engine.errors import DebugError
from mono_dap.engine.interface import CodeLocation, ManagedFrame, StepDepth
from mono_dap.engine.machine import AddressSpot, DataSpot, FunctionSpot, SourceSpot
from mono_dap.engine.native.runtime import amd64
from tests.native.driving import C_SOURCE, PROGRAMS, SOURCE, driven, line, marker, name
from tests.support import toolchain

INTO, OVER, OUT = StepDepth.INTO, StepDepth.OVER, StepDepth.OUT


@pytest.fixture(params=["6.8-gdb", "6.12-gdb", "6.8-lldb"])
def drive(request, tmp_path):
    """Decorates a function of a `Driver`, and runs it at once."""
    version, debugger = request.param.split("-")

    def drive(scenario, runtime=None, **variables):
        async def main(script):
            host = runtime or toolchain.runtime(version)
            async with driven(host, debugger, scenario, tmp_path, **variables) as driver:
                await script(driver)

        return lambda script: trio.run(main, script)

    return drive


def test_a_c_breakpoint_shows_both_kinds_of_frame_and_c_values(drive):
    @drive("work")
    async def _(d):
        machine = d.machine
        (placed,) = await machine.add_spots([SourceSpot(str(C_SOURCE), line("call"))])
        assert not placed.is_bound
        await d.go(events.SpotHit)
        assert [(bound.spot, bound.line) for bound in d.bound] == [(placed.id, line("call"))]
        assert d.names == ["work", "Work", "Main"]
        top = d.frames[0]
        count, place, _ = await machine.native_variables(top)
        assert (count.name, count.text) == ("count", "5")
        assert [child.text for child in await machine.native_children(place, 0, 2)] == ["5", "7"]
        assert (await machine.native_evaluate(top, "place.y + count", passive=True)).text == "12"
        for frame in d.frames:
            assert (await machine.registers(frame))["rip"] == frame.address

        address = (await machine.native_evaluate(top, "&place.y", passive=True)).address
        await machine.write_memory(address, b"\x09")
        assert await machine.read_memory(address, 4) == b"\x09\0\0\0"
        assert await machine.read_memory(8, 4) == b""
        with pytest.raises(DebugError, match="unreadable"):
            await machine.write_memory(8, b"x")

        spots = [FunctionSpot("twice"), AddressSpot(d.frames[1].address), AddressSpot(8)]
        function, caller, refusal = await machine.add_spots(spots)
        assert "0x8" in refusal
        assert (await d.go(events.SpotHit)).spots == (function.id,)
        assert d.names[:2] == ["twice", "work"]
        assert (await d.go(events.SpotHit)).spots == (caller.id,)
        assert d.names == ["Work", "Main"]
        assert await d.finish() == 19


def test_a_hosts_own_frames_show(drive, tmp_path):
    host = tmp_path / "embedder"
    command = [toolchain.tool("gcc"), "-g", "-std=gnu11", "-o", host, PROGRAMS / "embedder.c", "-ldl"]
    subprocess.run(command, check=True, timeout=60)

    @drive("work", host)
    async def _(d):
        await d.machine.add_spots([SourceSpot(str(PROGRAMS / "embedder.c"), 13)])
        await d.go(events.SpotHit)
        assert d.names[0] == "main"
        await d.run_to("call")
        assert d.names == ["work", "Work", "Main", "main"]


@pytest.mark.parametrize(
    ("scenario", "description", "function"),
    [
        ("crash", "Segmentation fault at address 0x0", "crash"),
        ("abort", "Aborted", "give_up"),
        ("wild", "Segmentation fault at address 0x123450", "WriteInt32"),
    ],
)
def test_a_crash_stops_before_the_runtime_sees_it(drive, scenario, description, function):
    @drive(scenario)
    async def _(d):
        assert (await d.go(events.Crashed)).description == description
        assert d.names[-2:] == [function, "Main"]
        assert await d.finish() == 128 + signal.SIGABRT


@pytest.mark.parametrize(("scenario", "function"), [("bottomless", "bottomless"), ("endless", "Endless")])
def test_a_stack_overflow_is_named(drive, scenario, function):
    @drive(scenario)
    async def _(d):
        assert (await d.go(events.Crashed)).description == "Stack overflow"
        assert set(d.names) == {function}
        assert await d.finish() != 0


@pytest.mark.parametrize("scenario", ["work", "noisy"])
def test_line_steps_lead_through_c_and_back(drive, scenario):
    @drive(scenario)
    async def _(d):
        await d.run_to("work")
        for depth, expected in [
            (OVER, "call"),
            (INTO, "twice"),
            (OUT, "call"),
            (OVER, "loop"),
            (INTO, "sum"),
            (OVER, "work-end"),
            (OVER, "p-invoke"),
        ]:
            assert marker(await d.step(depth)) == expected
        await d.engine.arm_step(d.event.thread, OVER, d.modules)
        await d.go(events.StepEnded)
        assert marker(d.frames[0]) == "after"


def test_a_step_over_passes_recursive_calls(drive):
    @drive("descend")
    async def _(d):
        await d.run_to("descend")
        assert marker(await d.step(OVER)) == "ascend"
        assert d.names == ["descend", "Main"]
        assert await d.finish() == 4


def test_a_step_over_outlasts_what_a_callback_does(drive):
    @drive("callback")
    async def _(d):
        await d.run_to("call-back")
        assert marker(await d.step(OVER)) == "called-back"
        assert await d.finish() == 7


def test_steps_go_into_a_callback_and_out_to_c(drive):
    @drive("callback")
    async def _(d):
        await d.run_to("call-back")
        assert marker(await d.step(INTO)) == "busy"
        assert d.names == ["Busy", "call_back", "Main"]
        assert marker(await d.step(OUT)) == "call-back"
        assert name(await d.step(OUT)) == "Main"
        assert await d.finish() == 7


@pytest.mark.parametrize("scenario", ["work", "noisy"])
def test_instruction_steps_follow_the_disassembly(drive, scenario):
    async def follow(d, count):
        listing = await d.machine.disassemble(d.frames[0].address, 1, count)
        for instruction in listing:
            assert (await d.step(OVER, by_instruction=True)).address == instruction.address

    @drive(scenario)
    async def _(d):
        await d.run_to("call")
        await follow(d, 5)
        await d.step(OUT)
        await d.engine.add_breakpoints([location(d, "after")])
        while marker(d.frames[0]) != "after":
            await d.step(INTO, by_instruction=True)
        await d.step(INTO, by_instruction=True)
        await d.engine.arm_step(d.event.thread, OVER, d.modules)
        await d.go(events.StepEnded)
        assert marker(d.frames[0]).strip() == "return result;"


def location(d, name):
    method = d.frames[0].method
    points = method.module.method_symbols(method.token).sequence_points
    offset = next(point.il_offset for point in points if point.line == line(name, SOURCE))
    return CodeLocation(method.module, method.token, offset)


def test_disassembly_hides_traps_and_goes_both_ways(drive):
    @drive("work")
    async def _(d):
        await d.run_to("call")
        for frame in d.frames[:2]:
            listing = await d.machine.disassemble(frame.address, -60, 120)
            assert listing[60].address == frame.address
            # A method can be the first or the last in its mapping, with nothing readable beyond.
            addresses = [one.address for one in listing if one]
            assert addresses == sorted(set(addresses)) and len(addresses) > 60
            assert await d.machine.disassemble(frame.address, -3, 2) == listing[57:59]
            assert await d.machine.disassemble(frame.address, 3, 2) == listing[63:65]
        (first,) = await d.machine.disassemble(d.frames[0].address, 0, 1)
        assert (first.symbol, first.line) == ("work", line("call"))
        assert await d.machine.disassemble(16, -2, 4) == [None] * 4

        async def code():
            listing = await d.machine.disassemble(address, 0, 30)
            return [(one.address, one.code, one.method, one.il_offset) for one in listing]

        address = d.frames[1].address
        before = await code()
        assert before[0][2] is d.frames[1].method
        await d.step(OUT)
        place = location(d, "after")
        await d.engine.add_breakpoints([place])
        await d.go(events.BreakpointHit)
        assert await code() == before
        assert place.il_offset in {il_offset for *_, il_offset in before}


async def fields(d):
    """The spots for LowLevel's statics and its box's fields, by name."""
    frame = next(frame for frame in d.frames if isinstance(frame, ManagedFrame))
    statics = {field.name: field for field in frame.method.owner.fields}
    (box,) = await d.engine.read_statics(frame, [statics["box"]])
    spots = {name: DataSpot(field, None, frame) for name, field in statics.items()}
    if hasattr(box, "handle"):
        spots |= {field.name: DataSpot(field, box, frame) for field in box.type.fields}
    return spots


@pytest.mark.parametrize("collector", ["", "major=marksweep,minor=split,evacuation-threshold=100"])
def test_data_breakpoints_follow_an_object_and_ignore_the_collector(drive, collector):
    @drive("watch", MONO_GC_PARAMS=collector)
    async def _(d):
        await d.run_to("work")
        spots = await fields(d)
        wanted = ["Count", "Item", "kept", "counter"]
        count, item, kept, refusal = await d.machine.add_spots([spots[name] for name in wanted])
        assert "remove another data breakpoint" in refusal
        places = set()
        for _ in range(4):
            assert (await d.go(events.SpotHit)).spots == (count.id,)
            assert marker(d.frames[0]) == "count"
            places.add(await d.machine.address_of((await fields(d))["Count"].target))
        assert len(places) > 1
        for spot, expected in ((item, "item"), (kept, "kept")):
            assert (await d.go(events.SpotHit)).spots == (spot.id,)
            assert marker(next(frame for frame in d.frames if name(frame) == "Watch")) == expected
        await d.machine.remove_spots([count.id, item.id, kept.id])
        assert await d.finish() == 4


def test_a_data_breakpoint_ends_with_its_object(drive):
    @drive("die")
    async def _(d):
        await d.run_to("work")
        spots = await fields(d)
        await d.machine.add_spots([spots[name] for name in ("Count", "Item", "C")])
        await d.run_to("work")
        spots = await fields(d)
        outcomes = await d.machine.add_spots([spots[name] for name in ("box", "counter", "kept")])
        assert all(outcome.is_bound for outcome in outcomes)
        assert await d.finish() == 0


@given(st.integers(-(2**31), 2**31 - 1), st.sampled_from([b"\xe8", b"\xe9", b"\x0f\x84", b"\xf2\xe9"]))
def test_a_relative_target_counts_from_the_next_instruction(distance, opcode):
    code = opcode + distance.to_bytes(4, "little", signed=True)
    flow, target = amd64.flow(code, 2**40)
    assert target == 2**40 + len(code) + distance
    assert (flow is amd64.Flow.CALL) == (opcode == b"\xe8")
