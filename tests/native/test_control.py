"""Throws, requests, unusual breakpoints, identities, jumps and detaching, on the engine by itself."""

import os
import subprocess
from collections import Counter

import pytest
import trio

from mono_dap.engine import events
from mono_dap.engine.errors import DebugError, Unsupported
from mono_dap.engine.interface import METHOD_ENTRY, CodeLocation, ManagedFrame, Slot, SlotKind, Throws
from mono_dap.engine.native.runtime.threads import ManagedThreads
from mono_dap.symbols import il
from mono_dap.symbols.body import ClauseKind
from tests.native.launching import launched
from tests.support import toolchain

ARGUMENT = Slot(SlotKind.ARGUMENT)


@pytest.fixture(params=["6.8-mdb", "6.12-pdb", "embedded-mdb"])
def run(request, programs, tmp_path):
    """Runs a scenario of Control.cs with breakpoints at `places(module)`, and gives its exit code."""
    version, symbol_format = request.param.split("-")
    program = toolchain.compile_csharp(programs / "Control.cs", symbol_format)
    runtime = tmp_path / "embedder" if version == "embedded" else toolchain.runtime(version)
    if version == "embedded":
        command = [toolchain.tool("gcc"), "-std=gnu11", "-o", runtime, programs / "embedder.c", "-ldl"]
        subprocess.run(command, check=True, timeout=60)

    async def main(scenario, on_event, places, throws):
        children = []
        async with launched(runtime, program, scenario, children=children) as engine:
            await engine.watch_throws(throws)
            while not isinstance(event := await engine.next_event(), events.Ended):
                if isinstance(event, events.ModulesLoaded):
                    if (module := event.modules[0]).name == "Control":
                        outcomes = await engine.add_breakpoints(places(module))
                        assert all(isinstance(outcome, int) for outcome in outcomes)
                elif isinstance(event, events.Halt):
                    frames = [f for f in await engine.frames(event.thread) if isinstance(f, ManagedFrame)]
                    await on_event(engine, event, frames)
                elif isinstance(event, events.Logged):
                    await on_event(engine, event, [])
                if isinstance(event, events.Halt):
                    await engine.resume()
            assert event.problem is None
            if engine.detached:
                flags = os.WEXITED | os.WNOWAIT
                return (await trio.to_thread.run_sync(os.waitid, os.P_PID, children[0].pid, flags)).si_status
            return event.exit_code

    def run(scenario, on_event, places=lambda _: [], throws=Throws.ESCAPING):
        return trio.run(main, scenario, on_event, places, throws)

    return run


def token(module, name):
    return next(m.token for m in module.assembly.find_type("", "Control").methods if m.name == name)


def entry_of(name):
    return lambda module: [CodeLocation(module, token(module, name), METHOD_ENTRY)]


def statements(module, name):
    points = module.method_symbols(token(module, name)).sequence_points
    return [CodeLocation(module, token(module, name), point.il_offset) for point in points]


def name_of(frame):
    return frame.method.definition.name


def throws_of(run, scenario, throws):
    seen = []

    async def note(engine, event, frames):
        frame = next((frame for frame in frames if name_of(frame) == "Fail"), None)
        if frame is None and throws is Throws.ALL:
            return  # The class library throws and catches some of its own.
        kind, marker = await engine.read_slots(frame, [ARGUMENT, Slot(SlotKind.LOCAL)])
        assert marker.value == kind.value + 100
        assert frames[-1] is not frame
        seen.append((kind.value, event.exception.type.definition.name.removesuffix("Exception")))

    run(scenario, note, throws=throws)
    return seen


def test_every_kind_of_throw_is_reported_once_on_any_thread(run):
    names = "InvalidOperation NullReference DivideByZero IndexOutOfRange InvalidCast IndexOutOfRange Format"
    assert throws_of(run, "Throws", Throws.ALL) == [*enumerate(names.split()), (6, "Format")] * 2


@pytest.mark.parametrize(
    ("scenario", "throws", "expected"),
    [
        ("Escapes", Throws.NONE, []),
        ("Escapes", Throws.ESCAPING, [(1, "NullReference")]),
        ("EscapesThread", Throws.ESCAPING, [(2, "DivideByZero")]),
        ("EscapesRuntime", Throws.ESCAPING, [(5, "IndexOutOfRange")]),
        ("EscapesRuntime", Throws.ALL, [(5, "IndexOutOfRange")]),
        ("EscapesPool", Throws.ESCAPING, [(0, "InvalidOperation")]),
    ],
)
def test_an_escaping_throw_is_reported_once(run, scenario, throws, expected):
    assert throws_of(run, scenario, throws) == expected


def test_the_program_logs_and_breaks(run):
    seen = []

    async def note(engine, event, frames):
        seen.append(name_of(frames[0]) if isinstance(event, events.BreakRequested) else event.text)
        if frames:
            with pytest.raises(Unsupported, match="soft"):
                await engine.call(frames[0], frames[0].method, None, [])

    assert run("Asks", note) == 0
    assert seen == ["é \U0001f600", "Asks"]


def test_racing_threads_hit_an_entry_once_each_with_their_own_callers(run):
    seen = Counter()

    async def note(engine, event, frames):
        (number,) = await engine.read_slots(frames[0], [ARGUMENT])
        assert await engine.read_slots(frames[1], [ARGUMENT]) == [number]
        seen[frames[0].il_offset, number.value, name_of(frames[1])] += 1

    assert run("Races", note, entry_of("Pass")) == 200
    assert seen == {(METHOD_ENTRY, n, "Right" if n % 2 else "Left"): 4 for n in range(50)}


def test_a_thread_id_that_equals_half_a_pointer_does_not_hide_the_threads(run):
    async def compare(engine, event, frames):
        mono, ids = engine._reader.mono, engine._backend.threads
        records = ManagedThreads(mono).records(ids)
        assert len(records) > 1
        assert ManagedThreads(mono).records({*ids, 1, *range(0x7000, 0x8000)}) == records

    assert run("Races", compare, entry_of("Left")) > 0


def test_the_entry_of_a_method_without_statements(run):
    seen = []

    def places(module):
        (iterator,) = (t for t in module.assembly.types() if "<Numbers>" in t.name)
        dispose = next(method for method in iterator.methods if method.name.endswith("Dispose"))
        return [CodeLocation(module, dispose.token, METHOD_ENTRY)]

    async def note(engine, event, frames):
        (this,) = await engine.read_slots(frames[0], [Slot(SlotKind.THIS)])
        seen.append((frames[0].il_offset, this.type is frames[0].method.owner, name_of(frames[1])))

    run("Places", note, places)
    assert seen == [(METHOD_ENTRY, True, "Places")]


def test_an_identity_outlives_collections(run):
    seen = []

    async def note(engine, event, frames):
        (target,) = await engine.read_slots(frames[0], [ARGUMENT])
        try:
            seen.append(await engine.identity(target))
        except DebugError as error:
            seen.append(str(error))

    assert run("Moves", note, entry_of("Look")) == seen[0] & 127
    assert seen[:3] == seen[4:7]
    assert len(set(seen[:8])) == 5
    assert "locked" in seen[8]


def test_a_jump_skips_a_statement_and_the_breakpoint_at_its_target(run):
    seen = []

    async def skip(engine, event, frames):
        target = statements(frames[0].method.module, "Jumps")[3].il_offset
        await engine.jump(frames[0], target)
        top, *_ = await engine.frames(event.thread)
        (total,) = await engine.read_slots(top, [Slot(SlotKind.LOCAL)])
        seen.append((top.il_offset == target, total.value))

    assert run("Jumps", skip, lambda module: statements(module, "Jumps")[2:4]) == 5
    assert seen == [(True, 1)]


def test_code_is_found_before_it_is_in_the_jit_table(run, monkeypatch):
    seen = []

    async def note(engine, event, frames):
        seen.append(name_of(frames[0]))
        if len(seen) == 1:
            code, module = engine._reader.code, frames[0].method.module
            key = (engine._reader.images.addresses[module], token(module, "Look"))
            (body,) = code.methods_of(key[0])[key[1]]
            assert list(code.unlisted({key})) == []
            with monkeypatch.context() as patch:
                patch.setattr(code, "_ordered", [each for each in code._ordered if each is not body])
                assert list(code.unlisted({key})) == [(body.entry, body.domain)]

    run("Moves", note, entry_of("Look"))
    assert seen == ["Look"] * 9


@pytest.mark.parametrize(("scenario", "code"), [("Races", 200), ("Throws", 0)])
def test_the_program_runs_on_after_a_detach(run, scenario, code):
    halts = []

    async def leave(engine, event, frames):
        halts.append(event)
        if len(halts) == 10:
            await engine.detach()

    assert run(scenario, leave, entry_of("Pass"), Throws.ALL) == code
    assert len(halts) == 10


def test_breakpoints_bind_in_bytes_and_in_each_new_domain(run):
    seen = []

    async def note(engine, event, frames):
        if isinstance(event, events.BreakpointHit):
            seen.append(frames[0].method.module.path is None)

    assert run("Domains", note, lambda module: statements(module, "Jumps")[1:2]) == 0
    assert seen == [True, False] * 3


def test_breakpoints_right_after_calls_and_at_a_catch(run):
    seen, offsets = [], []

    def places(module):
        method = module.assembly.method(token(module, "Places"))
        calls = [each for each in il.instructions(method) if each.name in ("call", "callvirt")]
        # The call that throws never returns.
        offsets.extend(call.end for call in calls if call.token != token(module, "Fail"))
        offsets.extend(c.handler_start for c in method.body.clauses if c.kind is ClauseKind.CATCH)
        return [CodeLocation(module, method.token, offset) for offset in offsets]

    async def note(engine, event, frames):
        seen.append(frames[0].il_offset)

    run("Places", note, places)
    assert set(seen[:-2]) | {seen[-1]} == set(offsets[:-1])
    assert seen[-2] - offsets[-1] in (0, 1)  # mcs starts the block's first statement after a pop.
    assert len(seen) == len(offsets) + 1  # MoveNext is called twice.
