"""gdb and lldb behind the one interface, on a C program in a folder with an awkward name."""

import inspect
import os
import shutil
import signal
import subprocess
import sys
from contextlib import asynccontextmanager
from itertools import pairwise
from pathlib import Path
from types import SimpleNamespace

import pytest
import trio

from mono_dap.debugger.native_variables import native_row
from mono_dap.engine.errors import DebugError
from mono_dap.engine.events import SpotBound
from mono_dap.engine.launcher import open_pidfd
from mono_dap.engine.machine import AddressSpot, FunctionSpot, SourceSpot
from mono_dap.engine.native import backend
from mono_dap.engine.native.backend.gdb import Gdb
from mono_dap.engine.native.backend.interface import Backend, Cause, Exited, Match, Stopped, ThreadGone
from mono_dap.engine.native.backend.lldb import Lldb
from mono_dap.engine.native.backend.starting import find
from mono_dap.engine.process import Child
from mono_dap.harness.markers import markers
from tests.support import toolchain
from tests.support.debugging import assert_explains, native_debugger
from tests.support.processes import no_process_left

PROGRAMS = Path(__file__).parent / "programs"


def line_of(marker, source="plain.c"):
    return markers(PROGRAMS / source)[marker]


def build(folder, compiler, source, *flags):
    shutil.copy(PROGRAMS / source, folder)
    command = [toolchain.tool(compiler), "-g", "-o", Path(source).stem, source, *flags]
    subprocess.run(command, cwd=folder, check=True, timeout=60)


@pytest.fixture(scope="module")
def shapes(folder):
    build(folder, "g++", "shapes.cpp", "-shared", "-fPIC")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("backends") / "a \"b\" 'c' \\ $d `e` é\nquit"
    folder.mkdir()
    build(folder, "gcc", "plain.c", "-pthread", "-ldl")
    build(folder, "gcc", "late.c", "-shared", "-fPIC")
    shutil.copy(folder / "late", folder / "other")
    return folder


@pytest.fixture(params=["gdb", "lldb"])
def kind(request):
    native_debugger(request.param)
    with no_process_left():
        yield request.param


class Rig:
    def __init__(self, debugger, program, folder):
        self.debugger, self.program, self.folder = debugger, program, folder
        self.thread = program.pid
        self.bound = []

    async def halt(self):
        while not isinstance(event := await self.debugger.next_event(), Stopped | Exited):
            if isinstance(event, SpotBound):
                self.bound.append(event)
        return event

    async def run(self, orders=""):
        await self.program.stdin.send_all(orders.encode())
        self.debugger.resume()
        return await self.halt()

    async def run_to(self, marker, orders="m", source="plain.c"):
        placed = await self.debugger.add_spot(SourceSpot(str(self.folder / source), line_of(marker, source)))
        stop = await self.run(orders)
        assert (stop.cause, stop.spots) == (Cause.SPOT, (placed.id,))
        self.debugger.remove_spot(placed.id)
        return stop

    async def step(self):
        self.debugger.step(self.thread)
        assert (await self.halt()).cause is Cause.STEP
        return await self.top()

    async def top(self):
        (frame,) = await self.debugger.backtrace(self.thread, 1)
        return frame

    async def value(self, text, *, passive=True):
        return await self.debugger.evaluate(self.thread, 0, text, passive=passive)

    async def parts(self, variable, start=0, count=99):
        return {each.name: each for each in await self.debugger.children(variable, start, count)}

    def memory(self):
        return open(f"/proc/{self.thread}/mem", "r+b", buffering=0)

    async def echo(self, size):
        data = b""
        while len(data) < size and (more := await self.program.stdout.receive_some(size - len(data))):
            data += more
        return data.decode()


@asynccontextmanager
async def running(folder):
    program = Child([str(folder / "plain"), str(folder / "late")], cwd=str(folder))
    try:
        with trio.fail_after(30):
            await program.stdin.send_all(b".")
            await program.stdout.receive_some(1)
            yield program
    finally:
        await program.aclose()


@asynccontextmanager
async def attached(kind, folder):
    async with running(folder) as program, backend.start(kind, None, attached=True) as debugger:
        await debugger.attach(program.pid)
        rig = Rig(debugger, program, folder)
        await rig.halt()
        yield rig


def on_rig(scenario):
    def test(kind, folder):
        async def main():
            async with attached(kind, folder) as rig:
                await scenario(rig)

        trio.run(main)

    return test


def on_gdb(scenario):
    return pytest.mark.parametrize("kind", ["gdb"], indirect=True)(on_rig(scenario))


@pytest.mark.parametrize("driver", [Gdb, Lldb])
def test_every_method_of_the_interface_is_there(driver):
    for name, wanted in inspect.getmembers(Backend, inspect.isfunction):
        if not name.startswith("_"):
            assert inspect.signature(getattr(driver, name)) == inspect.signature(wanted)


@on_rig
async def test_frames_variables_and_children(rig):
    await rig.run_to("after")
    frames = await rig.debugger.backtrace(rig.thread, 2)
    assert [frame.function for frame in frames] == ["measure", "main"]
    assert (frames[0].path, frames[0].line) == (str(rig.folder / "plain.c"), line_of("after"))
    p, scale, sizes, total = await rig.debugger.variables(rig.thread, 0)
    assert [(each.name, each.text, each.type) for each in (scale, total)] == [
        ("scale", "2", "int"),
        ("total", "6", "int"),
    ]
    assert p.address == (await rig.value("&origin")).address
    x, _, label = await rig.debugger.children(p, 0, p.children)
    assert (x.name, x.text) == ("x", "3") and label.text.endswith(r'"a \"b\""')
    assert [(each.name, each.text) for each in await rig.debugger.children(sizes, 1, 9)] == [
        ("[1]", "20"),
        ("[2]", "30"),
    ]


@on_rig
async def test_expressions_are_text_and_never_call(rig):
    await rig.run_to("after")
    assert (await rig.value("-p->x +\n sizes[2] * scale")).text == "57"
    assert (await rig.value("""(int)sizeof("a \\" = b") + ('=' == 61)""")).text == "9"
    for text in (
        "twice(1)",
        "total = 1",
        "total++",
        '/*"*/ total = 1 /*"*/',
        "total+\\\n+",
        "__atomic_store_n(&total, 1, 0)",
        "absent",
        "1\nquit",
        '1"\n-gdb-exit',
        "",
        "*(int*)8 + 1",
    ):
        with pytest.raises(DebugError) as refusal:
            await rig.value(text)
        assert_explains(str(refusal.value))
    assert (await rig.value("total += 1", passive=False)).text == "7"
    assert (await rig.value("total")).text == "7"


@on_rig
async def test_what_is_shown_follows_assignments_and_writes_to_memory(rig):
    stop = await rig.run_to("after")
    sizes = await rig.value("sizes")
    assert (await rig.parts(sizes))["[0]"].text == "10"
    await rig.value("sizes[0] = 11", passive=False)
    assert (await rig.parts(sizes))["[0]"].text == "11"
    assert (await rig.value("total")).text == "6"
    point = await rig.value("*p")
    assert (await rig.parts(point))["x"].text == "3"
    await rig.debugger.disassemble(stop.address, stop.address + 1)
    with rig.memory() as memory:
        os.pwrite(memory.fileno(), b"\x63", (await rig.value("&total")).address)
        os.pwrite(memory.fileno(), b"\x62", (await rig.value("p")).address)
        os.pwrite(memory.fileno(), b"\x90", stop.address)
    assert (await rig.parts(point))["x"].text == "98"
    assert (await rig.debugger.variables(rig.thread, 0))[-1].text == "99"
    assert (await rig.value("total")).text == "99"
    assert [one.text for one in await rig.debugger.disassemble(stop.address, stop.address + 1)] == ["nop"]


@pytest.mark.usefixtures("shapes")
@on_rig
async def test_names_in_a_method_mean_what_they_do_in_cpp(rig):
    await rig.run_to("area", "s", "shapes.cpp")
    expected = {"count": "7", "::count": "-1", "level": "4", "first": "1", "high": "9", "scale": "5"}
    expected |= {"mixed.whole": "12", "depth": "3", "depth + 0": "3"}
    assert {text: (await rig.value(text)).text for text in expected} == expected
    if isinstance(rig.debugger, Lldb):
        with pytest.raises(DebugError, match="cannot tell ::depth from shapes::depth"):
            await rig.value("::depth")
    else:
        assert (await rig.value("::depth")).text == "-2"
    assert (await rig.parts(await rig.value("*this")))["count"].text == "7"
    corner, label = await rig.value("corner"), await rig.value("label")
    await rig.value("corner.x = count", passive=False)
    assert (await rig.parts(corner))["x"].text == "7"
    assert label.text.endswith('"hé €"') and list(await rig.parts(label)) == ["*label"]
    truth_in_c = await rig.debugger.evaluate(rig.thread, 2, "1 == 1", passive=True)
    assert truth_in_c.text == ("true" if isinstance(rig.debugger, Lldb) else "1")


@pytest.mark.usefixtures("shapes")
@on_rig
async def test_the_expression_of_a_row_gives_its_value(rig):
    async def leaves(row):
        if not (parts := row.children):
            return [row]
        rows = [*await parts.elements(0, parts.indexed), *await parts.members()]
        return [leaf for each in rows if "vptr" not in each.name for leaf in await leaves(each)]

    await rig.run_to("area", "s", "shapes.cpp")
    machine = SimpleNamespace(native_children=rig.debugger.children)
    for text, start in (("pointer", "pointer->"), ("(*pointer)", "(*pointer).")):
        hidden, *rows = await leaves(native_row(machine, None, await rig.value(text), text))
        assert (hidden.text, hidden.path) == ("10", None)
        assert [row.path for row in rows[:5]] == [
            start + name for name in ("id", "whole", "half", "rest", "pair[0]")
        ]
        for row in rows:
            assert row.text.endswith((await rig.value(row.path)).text), row.path


@pytest.mark.usefixtures("shapes")
@on_rig
async def test_a_page_of_a_large_array_is_read_alone(rig):
    await rig.run_to("area", "s", "shapes.cpp")
    array = (await rig.parts(await rig.value("big")))["bytes"]
    assert (await rig.parts(array, 5_000_000, 2))["[5000000]"].text.endswith("'a'")
    assert list(await rig.parts(array, array.children - 1)) == [f"[{(1 << 24) - 1}]"]
    base = (await rig.parts(await rig.value("this")))["shapes::Base"]
    assert (await rig.parts((await rig.parts(base))["row"], 1, 1))["[1]"].text == "6"


@on_rig
async def test_instructions_have_lines_after_code_that_has_none(rig):
    start = (await rig.value("&twice")).address
    code = await rig.debugger.disassemble(
        (await rig.value("(char *)(void (*)(void))frame_dummy")).address, start + 1
    )
    assert code[0].line is None and (code[-1].address, code[-1].line) == (start, line_of("twice") - 1)
    assert all(one.address + len(one.code) == after.address for one, after in pairwise(code))


@on_rig
async def test_a_name_that_looks_like_commands_just_waits(rig):
    for spot in (FunctionSpot("twice\nquit"), FunctionSpot("twice if 1"), SourceSpot('/a" -f "b\nquit', 3)):
        assert not (await rig.debugger.add_spot(spot)).is_bound
    with pytest.raises(DebugError, match="no code"):
        await rig.debugger.add_spot(AddressSpot(8))
    assert await rig.run("mx") == Exited(9)


@on_rig
async def test_a_step_runs_one_instruction(rig):
    await rig.run_to("call")
    here = (await rig.top()).address
    code = await rig.debugger.disassemble(here, here + 20)
    assert (code[0].symbol, code[0].line) == ("measure", line_of("call")) and "[rbp" in code[0].text
    assert code[1].address == here + len(code[0].code)
    assert (await rig.step()).address == code[1].address


@on_rig
async def test_a_spot_binds_when_its_library_loads(rig):
    path, line = str(rig.folder / "late.c"), line_of("late", "late.c")
    placed = await rig.debugger.add_spot(SourceSpot(path, line))
    assert not placed.is_bound
    assert (await rig.run("l")).spots == (placed.id,)
    assert rig.bound == [SpotBound(placed.id, path, line)]
    assert (await rig.value("n")).text == "5"


@on_rig
async def test_a_library_is_found_by_its_relative_name(rig):
    await rig.run_to("late", "r", "late.c")
    assert (await rig.value("n")).text == "5"


@on_rig
async def test_a_hook_stops_only_when_its_condition_holds(rig):
    address = (await rig.value("&measure")).address
    await rig.debugger.add_hook(address)
    rig.debugger.set_hook(address, [Match("rdi", (4,), 4, frozenset({7, 11}))])
    for orders, expected in (("hx", "7"), ("", "11")):
        assert await rig.run(orders) == Stopped(rig.thread, address, Cause.HOOK)
        assert (await rig.value("origin.y")).text == expected
    assert await rig.run() == Exited(9)


@on_rig
async def test_a_hook_with_an_empty_condition_always_stops(rig):
    address = (await rig.value("&measure")).address
    await rig.debugger.add_hook(address)
    rig.debugger.set_hook(address, [Match("rdi", (4,), 4, frozenset({12345}))])
    rig.debugger.set_hook(address, [])
    assert await rig.run("hx") == Stopped(rig.thread, address, Cause.HOOK)


@on_rig
async def test_a_watch_sees_a_write_of_the_same_value(rig):
    address = (await rig.value("&watched[0]")).address
    watch = await rig.debugger.add_watch(address, 8)
    await rig.debugger.add_watch(address + 8, 24)
    with pytest.raises(DebugError, match="remove another"):
        await rig.debugger.add_watch(address + 32, 8)
    for _ in range(2):
        stop = await rig.run("w")
        assert (stop.cause, stop.spots) == (Cause.SPOT, (watch,))
    rig.debugger.remove_spot(watch)
    assert await rig.run("wx") == Exited(9)


@on_rig
async def test_a_breakpoint_hides_no_watch_and_no_hook(rig):
    spot = await rig.debugger.add_spot(SourceSpot(str(rig.folder / "plain.c"), line_of("written")))
    watch = await rig.debugger.add_watch((await rig.value("&watched[0]")).address, 8)
    stop = await rig.run("w")
    assert (stop.cause, stop.spots) == (Cause.SPOT, (spot.id, watch))
    rig.debugger.remove_spot(watch)
    await rig.debugger.add_hook(stop.address)
    assert await rig.run("w") == Stopped(rig.thread, stop.address, Cause.HOOK, (spot.id,))


@on_rig
async def test_a_breakpoint_in_unloaded_code_is_not_put_into_what_comes_next(rig):
    address = (await rig.run_to("late", "l", "late.c")).address
    await rig.debugger.add_spot(AddressSpot(address))
    assert (await rig.run("ci")).cause is Cause.TRAP
    assert (await rig.run("oi")).cause is Cause.TRAP
    rig.debugger.resume()
    assert await rig.echo(5) == "lcioi"
    with rig.memory() as memory:
        assert os.pread(memory.fileno(), 1, address) == b"\0"


@on_gdb
async def test_the_program_goes_on_when_the_thread_that_was_to_run_ends(rig):
    rig.debugger.resume_only((await rig.run_to("leave", "q")).thread)
    assert (await rig.halt()).cause is Cause.OTHER
    thread = (await rig.run_to("leave", "q")).thread
    rig.debugger.step(thread)
    while await rig.debugger.next_event() != ThreadGone(thread):
        pass
    # gdb 13 lets the other threads run on, and later ones stop them.
    rig.debugger.interrupt()
    await rig.program.stdin.send_all(b"x")
    while (event := await rig.halt()) != Exited(9):
        assert event.cause is Cause.OTHER
        rig.debugger.resume()


@on_rig
async def test_one_thread_can_run_alone(rig):
    await rig.program.stdin.send_all(b"t")
    await rig.run_to("call")
    assert len(rig.debugger.threads) == 2 and rig.debugger.threads[0] == rig.thread
    spins = (await rig.value("spins")).text
    await rig.debugger.add_spot(FunctionSpot("twice"))
    rig.debugger.resume_only(rig.thread)
    assert (await rig.halt()).cause is Cause.SPOT
    assert (await rig.value("spins")).text == spins
    await rig.debugger.add_watch((await rig.value("&spins")).address, 8)
    assert (await rig.run()).thread == rig.debugger.threads[1]


@on_rig
async def test_the_program_gets_its_own_signals_and_traps(rig):
    assert (await rig.run("ui")).cause is Cause.TRAP
    rig.debugger.resume(rig.thread)
    assert await rig.echo(4) == "!u!i"
    rig.debugger.interrupt()
    assert (await rig.halt()).cause is Cause.OTHER
    assert await rig.run("k") == Exited(128 + signal.SIGKILL)


@on_rig
async def test_a_fault_stops_and_is_then_delivered(rig):
    rig.debugger.stop_at_faults()
    stop = await rig.run("f")
    assert (stop.cause, stop.signal, stop.fault_address) == (Cause.FAULT, signal.SIGSEGV, 24)
    assert (await rig.top()).line == line_of("fault")
    assert await rig.run() == Exited(128 + signal.SIGSEGV)


def test_a_core_opens(kind, folder, tmp_path):
    core = folder / f"core of {kind}"

    async def main():
        async with running(folder) as program:
            await program.stdin.send_all(b"t")
            await program.stdout.receive_some(1)
            dump = [toolchain.tool("gdb"), "-nx", "-batch", "-p", str(program.pid), "-ex", "gcore core"]
            await trio.run_process(dump, cwd=tmp_path, capture_stdout=True, capture_stderr=True)
            shutil.move(tmp_path / "core", core)
            async with backend.start(kind, None, attached=False) as debugger:
                await debugger.open_core(str(folder / "plain"), str(core))
                rig = Rig(debugger, program, folder)
                assert (await rig.halt()).thread == program.pid
                assert len(debugger.threads) == 2
                assert "main" in [frame.function for frame in await debugger.backtrace(program.pid, 9)]
                assert (await rig.value("origin.x")).text == "3"

    trio.run(main)


def test_no_script_is_loaded(kind, folder, tmp_path, monkeypatch):
    script = "import os; os.mkdir(os.environ['SCRIPT_RAN'])\n"
    monkeypatch.setenv("SCRIPT_RAN", str(tmp_path / "ran"))
    monkeypatch.setenv("HOME", str(folder))
    monkeypatch.setenv("PYTHONPATH", str(folder))
    monkeypatch.setenv("DEBUGINFOD_URLS", f"file://{tmp_path}")
    monkeypatch.chdir(folder)
    (folder / ".gdbinit").write_text(f"python {script}")
    (folder / ".lldbinit").write_text(f"script {script}")
    for name in ("plain-gdb.py", "late-gdb.py", "plain.py", "late.py", "sitecustomize.py"):
        (folder / name).write_text(script)

    async def main():
        async with attached(kind, folder) as rig:
            await rig.debugger.add_spot(FunctionSpot("late"))
            assert (await rig.run("l")).cause is Cause.SPOT
            tracer = Path(f"/proc/{rig.thread}/status").read_text().partition("TracerPid:")[2].split()[0]
            assert b"DEBUGINFOD_URLS=" in Path(f"/proc/{tracer}/environ").read_bytes().split(b"\0")
            frames = await rig.debugger.backtrace(rig.thread, 9)
            assert [frame.function for frame in frames if frame.path] == ["late", "main"]

    trio.run(main)
    assert not (tmp_path / "ran").exists()


OWNER = """
import sys, trio
from mono_dap.engine.machine import FunctionSpot
from mono_dap.engine.native import backend

async def main(kind, pid, state):
    async with backend.start(kind, None, attached=True) as debugger:
        await debugger.attach(int(pid))
        await debugger.add_spot(FunctionSpot("twice"))
        watched = await debugger.evaluate(int(pid), 0, "&watched[0]", passive=True)
        await debugger.add_watch(watched.address, 8)
        if state == "running":
            debugger.resume()
        print(flush=True)
        await trio.sleep_forever()

trio.run(main, *sys.argv[1:])
"""


@pytest.mark.parametrize("state", ["stopped", "running"])
def test_the_program_is_unharmed_when_we_are_killed(kind, folder, state):
    async def main():
        async with running(folder) as program:
            rig = Rig(None, program, folder)
            owner = Child([sys.executable, "-c", OWNER, kind, str(program.pid), state])
            try:
                assert await owner.stdout.receive_some(1) == b"\n"
                await program.stdin.send_all(b"t")
                if state == "running":
                    await program.stdout.receive_some(1)
                (debugger,) = Path(f"/proc/{owner.pid}/task/{owner.pid}/children").read_text().split()
                handle = open_pidfd(int(debugger))
            finally:
                await owner.aclose()
            await trio.lowlevel.wait_readable(handle)
            os.close(handle)
            await program.stdin.send_all(b"mwx")
            assert await rig.echo(9) == ("mw" if state == "running" else "tmw")
            assert await program.status() == 9

    trio.run(main)


def test_the_choice_of_debugger(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(DebugError, match=r"gdb or lldb.*install"):
        find(None, None)
    for name in ("lldb-9", "lldb-16", "lldb-server-17"):
        (tmp_path / name).touch(0o755)
    assert find(None, None) == ("lldb", str(tmp_path / "lldb-16"))
    with pytest.raises(DebugError, match="needs gdb, which"):
        find("gdb", None)
    (tmp_path / "gdb").touch(0o755)
    assert find(None, None) == ("gdb", str(tmp_path / "gdb"))
    assert find(None, "lldb-9") == ("lldb", str(tmp_path / "lldb-9"))
