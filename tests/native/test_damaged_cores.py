"""Damaged cores end soon, in little memory, with frames or a clear error. FUZZ_ROUNDS asks for more."""

import json
import os
import random
from contextlib import ExitStack, contextmanager

import pytest

from mono_dap.engine.errors import DebugError
from mono_dap.engine.native.core_file import CoreFile
from mono_dap.engine.native.runtime import amd64
from mono_dap.harness import RequestFailed
from tests.cli.test_stacks import stacks
from tests.native.damaging import KINDS, SEGMENT_SIZE, Anatomy, word
from tests.support import toolchain
from tests.support.debugging import Combination, Debug, assert_explains, native_debugger
from tests.support.processes import no_process_left
from tests.support.running import running

ROUNDS = int(os.environ.get("FUZZ_ROUNDS", "0"))
LIMITS = ("prlimit", f"--data={256 << 20}", "--cpu=10")
CRASH = "Segmentation fault at address 0x8 (SIGSEGV)"
LOST = "cannot be followed"


def crashed(folder, how):
    with running(
        toolchain.runtime("6.12"), toolchain.compile_csharp("Stuck.cs"), folder, with_flags=True
    ) as stuck:
        return Anatomy(stuck.crash(how))


@pytest.fixture(scope="module")
def core(tmp_path_factory):
    return crashed(tmp_path_factory.mktemp("core"), "crash")


@contextmanager
def debugging(engine):
    """Fails on a traceback, an internal error, a breach of the protocol or a process that is left."""
    with no_process_left():
        debug = Debug(Combination(engine, "mdb", "6.12"))
        try:
            yield debug
        finally:
            debug.close()


def printed(path):
    """The stacks that the command prints, or its refusal."""
    result = stacks("--core", path, "--json", prefix=LIMITS)
    if result.returncode:
        assert (result.returncode, result.stdout) == (1, ""), result.stderr
        assert_explains(result.stderr.strip(), "mono-dap: ")
        return result.stderr
    return json.loads(result.stdout)["stacks"]


def explore(debug, core):
    """Looks at all that an editor would. Gives the stop's text, every frame's name, and the refusals."""
    native_debugger(debug.debugger)
    session, names, refusals = debug.adapter(), [], []

    def ask(command, key, **arguments):
        try:
            return session.client.request(command, arguments)[key]
        except RequestFailed as failure:
            refusals.append(failure.message)
            return []

    try:
        session.attach(coreFile=core, nativeDebugger=debug.debugger).start()
    except RequestFailed as failure:
        return None, [], [failure.message]
    stop = session.client.wait_event("stopped")["body"]
    for thread in ask("threads", "threads"):
        frames = ask("stackTrace", "stackFrames", threadId=thread["id"])
        names += [frame["name"] for frame in frames]
        for frame in frames[:6]:
            for scope in ask("scopes", "scopes", frameId=frame["id"]):
                ask("variables", "variables", variablesReference=scope["variablesReference"])
    session.close()
    return stop.get("text"), names, refusals


def slot_of(core, frame):
    """Where the file has the return address that leads to a frame."""
    return core.offset(frame.registers[amd64.DWARF_STACK_POINTER] - 8)


@pytest.mark.parametrize("kind", KINDS)
def test_random_damage_gives_stacks_or_a_refusal(core, kind):
    for seed in range(ROUNDS or 1):
        with core.damaged(core.damage(kind, random.Random(f"{kind} {seed}"))) as path:
            assert printed(path)
            if ROUNDS:
                with debugging("lldb" if seed % 2 else "native") as debug:
                    _, names, refusals = explore(debug, path)
                assert names or refusals
                for refusal in refusals:
                    assert_explains(refusal)


def test_damaged_headers_are_named(core, tmp_path):
    def refusal(path):
        with pytest.raises(DebugError) as failure, ExitStack() as files:
            CoreFile(str(path), (), files)
        return str(failure.value)

    files, first, second = core.note("NT_FILE"), *core.threads[:2]
    for patches, words in (
        ({5: b"\x02"}, "ELF header"),
        ({56: word(1, 2)}, "no memory"),
        ({core.table + 2 * SEGMENT_SIZE + 8: word(core.segments[0].p_offset)}, "overlap"),
        ({core.notes[0].n_offset + 4: word(-1, 4)}, "note has a wrong length"),
        ({files.n_offset + 20: word(1 << 40)}, "list of mapped files"),
        ({second.registers_offset - 80: word(first.id, 4)}, "threads' ids"),
    ):
        with core.damaged(patches) as path:
            assert_explains(refusal(path), str(path), "damaged", words)
    for size in (4, 63, core.table + 60, files.n_offset + 30, core.segments[5].p_offset + 1):
        (part := tmp_path / "part").write_bytes(core.at(0, size))
        assert_explains(refusal(part), "cut short")


def test_signal_frame_that_leads_to_itself_ends_the_stack(tmp_path):
    core = crashed(tmp_path, "abort")
    frames, _ = core.walks[0]
    level = next(n for n, each in enumerate(frames) if each.interruption)
    context = core.offset(frames[level].interruption.context)
    saved = core.at(context, amd64.SIGNAL_DETAILS)
    patches = {
        context + saved.index(word(frames[level].registers[number])): word(
            frames[level - 1].registers[number]
        )
        for number in (amd64.DWARF_STACK_POINTER, amd64.DWARF_RETURN_ADDRESS)
    }
    with core.damaged(patches) as path:
        crasher = printed(path)[0]
    assert LOST in crasher["problem"]
    assert len(crasher["frames"]) < len(frames)


@pytest.mark.parametrize("engine", ["native", "lldb"])
def test_smashed_stack_ends_where_it_is_smashed(core, engine):
    # The main thread's stack lies above all others.
    frames, _ = max(core.walks, key=lambda walk: walk[0][0].registers[amd64.DWARF_STACK_POINTER])
    with core.damaged({slot_of(core, frames[2]): b"A" * 64}) as path, debugging(engine) as debug:
        assert sum(LOST in each.get("problem", "") for each in printed(path)) == 1
        text, names, refusals = explore(debug, path)
    assert (text, refusals) == (CRASH, [])
    assert any(name.startswith("Stuck.Crash(") for name in names)
    assert [name for name in names if "0x41414141" in name or name.startswith("Stuck.Serve(")] == []
    # lldb ends such a stack by itself, and does not tell.
    assert sum(LOST in name for name in names) == (engine == "native")


def test_library_whose_name_is_not_text_is_shown(core):
    note = core.note("NT_FILE")
    renamed = core.at(note.n_offset, note.n_size).replace(b"/libc.so", b"/lib\xff.so")
    with core.damaged({note.n_offset: renamed}) as path:
        result = stacks("--core", path, prefix=["env", "PYTHONIOENCODING=utf-8:strict"])
    assert (result.returncode, result.stderr) == (0, "")
    assert "lib\\udcff.so" in result.stdout
