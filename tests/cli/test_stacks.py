"""`mono-dap stacks` on running processes and on cores."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest
from elftools.elf.elffile import ELFFile

from mono_dap.harness import MONO_DAP
from tests.support import toolchain
from tests.support.debugging import assert_explains
from tests.support.running import line, running


def stacks(*arguments, prefix=()):
    command = [*prefix, *MONO_DAP, "stacks", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=60)


def by_thread(*arguments):
    result = stacks(*arguments, "--json")
    assert result.returncode == 0, result.stderr
    groups = json.loads(result.stdout)["stacks"]
    assert [group for group in groups if "problem" in group] == []
    return {thread["name"]: group for group in groups for thread in group["threads"]}


def managed(group):
    frames = (frame for frame in group["frames"] if frame["kind"] == "managed")
    return {frame["name"].partition("(")[0]: frame.get("line") for frame in frames}


def refusal(*arguments, **how):
    result = stacks(*arguments, **how)
    assert (result.returncode, result.stdout) == (1, "")
    return result.stderr.strip()


def private_runtime(folder):
    """A copy of Mono that a test may change."""
    original = Path(toolchain.runtime("6.12"))
    (folder / "bin").mkdir()
    for name in ("lib", "etc"):
        (folder / name).symlink_to(original.parents[1] / name)
    return Path(shutil.copy(original, folder / "bin"))


@pytest.fixture
def program():
    return toolchain.compile_csharp("Stuck.cs")


def test_process_shows_managed_and_native_frames_of_every_thread(runtime, symbol_format, tmp_path):
    with running(runtime, toolchain.compile_csharp("Stuck.cs", symbol_format), tmp_path) as stuck:
        threads = by_thread("--pid", stuck.pid)
        stuck.assert_unharmed()
    shelf = managed(threads["shelf"])
    assert shelf["Shelf<string>.Hold"] == line("shelf")
    assert list(shelf)[-1] == "System.Threading.ThreadHelper.ThreadStart"
    assert {"Stuck.InGuest", "System.AppDomain.DoCallBack", "Stuck.Main.lambda"} <= set(
        managed(threads["guest"])
    )
    assert not managed(threads["SGen worker"])
    assert "pthread_cond_wait" in [frame["name"] for frame in threads["SGen worker"]["frames"]]


def test_equal_stacks_are_grouped_and_rough_lines_marked(program, tmp_path):
    with running(toolchain.runtime("6.8"), program, tmp_path, waiters=50) as stuck:
        # The last to arrive may still be on their way to the lock.
        texts = (stacks("--pid", stuck.pid).stdout for _ in range(20))
        text = next(text for text in texts if "50 threads: " in text)
    assert "and 42 more" in text
    assert f"Stuck.cs:~{line('wait')}\n" in text
    assert text.endswith("~ approximate line without MONO_DEBUG=gen-seq-points\n")


def test_precompiled_program_has_lines(runtime, program, tmp_path):
    copy = Path(shutil.copytree(Path(program).parent, tmp_path / "app")) / "Stuck.exe"
    toolchain.tool("as")
    subprocess.run([runtime, "--aot", copy], check=True, capture_output=True, timeout=60)
    with running(runtime, copy, tmp_path) as stuck:
        assert "Stuck.exe.so" in Path(f"/proc/{stuck.pid}/maps").read_text()
        threads = by_thread("--pid", stuck.pid)
    main = next(frames for frames in map(managed, threads.values()) if "Stuck.Main" in frames)
    assert main["Stuck.Main"] == line("serve")
    assert any(name.startswith("Shelf<") for name in managed(threads["shelf"]))


def test_stacks_are_whole_during_collections(runtime, program, tmp_path):
    with running(runtime, program, tmp_path) as stuck:
        assert stuck.say("collect") == "collecting"
        for _ in range(3):
            threads = by_thread("--pid", stuck.pid)
            assert "Stuck.Collect" in managed(threads["collector"])
            assert "Shelf<string>.Hold" in managed(threads["shelf"])


@pytest.mark.parametrize(
    ("how", "method", "description"),
    [
        ("crash", "Stuck.Crash", "Segmentation fault at address 0x8 (SIGSEGV)"),
        ("abort", "Stuck.Abort", "Aborted (SIGABRT)"),
    ],
)
def test_crash_starts_at_the_fault(runtime, program, tmp_path, how, method, description):
    with running(runtime, program, tmp_path) as stuck:
        crasher = by_thread("--core", stuck.crash(how))["crasher"]
    assert crasher["crash"] == description
    frames = crasher["frames"]
    above = frames[: [frame["kind"] for frame in frames].index("managed")]
    assert {os.path.basename(frame["module"]) for frame in above[:-1]} == {"libc.so.6"}
    assert next(iter(managed(crasher).items())) == (method, line(how))


def test_core_needs_the_same_runtime_and_all_of_itself(program, tmp_path):
    runtime = private_runtime(tmp_path)
    with running(runtime, program, tmp_path) as stuck:
        core = stuck.crash()
    runtime.rename(tmp_path / "mono")
    assert_explains(refusal("--core", core), str(runtime), "not here", "--symbol-search-path")
    shutil.copy(toolchain.runtime("6.8"), runtime)
    assert_explains(refusal("--core", core), "different build")
    assert "Stuck.Crash" in managed(by_thread("--core", core, "--symbol-search-path", tmp_path)["crasher"])
    os.truncate(core, 1 << 20)
    assert_explains(refusal("--core", core), "cut short")
    with core.open("r+b") as file:
        file.seek(18)
        file.write((183).to_bytes(2, "little"))  # EM_AARCH64
    assert_explains(refusal("--core", core), "another CPU")


def test_runtime_that_was_upgraded_meanwhile_is_still_read(program, tmp_path):
    runtime = private_runtime(tmp_path)
    with running(runtime, program, tmp_path) as stuck:
        runtime.unlink()
        assert "Shelf<string>.Hold" in managed(by_thread("--pid", stuck.pid)["shelf"])


def test_runtime_with_another_layout_is_refused(program, tmp_path):
    runtime = private_runtime(tmp_path)
    with runtime.open("r+b") as file:
        elf = ELFFile(file)
        (symbol,) = elf.get_section_by_name(".dynsym").get_symbol_by_name("mono_jit_info_get_code_size")
        file.seek(next(elf.address_offsets(symbol["st_value"])))
        file.write(b"\x8b\x47\x18\xc3")  # mov eax, [rdi + 0x18];  ret
    with running(runtime, program, tmp_path) as stuck:
        assert_explains(refusal("--pid", stuck.pid), "does not know this runtime")


def test_denied_ptrace_is_explained(program, tmp_path):
    with running(toolchain.runtime("6.8"), program, tmp_path) as stuck:
        preload = f"LD_PRELOAD={toolchain.compile_c('deny_ptrace.c')}"
        message = refusal("--pid", stuck.pid, prefix=["env", preload])
        stuck.assert_unharmed()
    assert_explains(message, "may not be traced", "ptrace_scope")
