"""`mono-dap dwarf` on real processes, judged by plain gdb, readelf and pyelftools."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest
from elftools.elf.elffile import ELFFile

from mono_dap.harness.markers import markers
from tests.support import toolchain

FOO = Path(__file__).parent / "programs" / "Foo.cs"
LINE = markers(FOO)
COMMAND = [sys.executable, "-m", "mono_dap", "dwarf"]
BOTH_FLAGS = "MONO_DEBUG=gen-seq-points mono --debug=mdb-optimizations"


@contextmanager
def running(runtime, program, *, points=True, variables=True):
    """A program that has said that it is ready, and goes on when it gets a line."""
    command = [runtime, *["--debug=mdb-optimizations"] * variables, program]
    env = os.environ | {"MONO_DEBUG": "gen-seq-points" * points}
    with subprocess.Popen(
        command, env=env, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as process:
        try:
            assert process.stdout.readline() == "ready\n"
            yield process
        finally:
            process.kill()


def dwarf(pid, output, *more, prefix=()):
    command = [*prefix, *COMMAND, "--pid", str(pid), "-o", output, *more]
    return subprocess.run(command, capture_output=True, text=True, timeout=60)


def gdb(process, folder, *commands):
    """What each command prints, in a gdb that has the file written while it holds the process."""
    write = f"shell {shlex.join(COMMAND)} --pid {process.pid} -o jit.elf --force"
    go_on = f"shell echo > /proc/{process.pid}/fd/0"
    script = [write, "add-symbol-file jit.elf", go_on]
    for command in (*commands, "detach"):
        script += ["echo <cut>", command]
    arguments = [toolchain.tool("gdb"), "-nx", "-batch", "-iex", "set auto-load off", "-p", str(process.pid)]
    result = subprocess.run(
        arguments + [part for command in script for part in ("-ex", command)],
        cwd=folder,
        env=os.environ | {"LC_ALL": "C.UTF-8", "DEBUGINFOD_URLS": ""},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        timeout=60,
    )
    assert "warning: (Internal error" not in result.stdout
    return [re.sub(r"^\$\d+ = ", "", each.strip()) for each in result.stdout.split("<cut>")[1:-1]]


def break_at(marker):
    return f"tbreak Foo.cs:{LINE[marker]}"


def line_shown(output):
    return int(output.splitlines()[-1].split()[0])


def variables(output):
    return dict(line.split(" = ", 1) for line in output.splitlines())


def checked_names(path):
    """The tags and names of the entries of a file in which readelf finds no fault."""
    command = [toolchain.tool("readelf"), "--all", "--debug-dump", "--enable-checks", path]
    result = subprocess.run(command, capture_output=True, timeout=60)
    assert (result.returncode, result.stderr.decode()) == (0, "")
    with open(path, "rb") as file:
        info = ELFFile(file).get_dwarf_info()
        assert len(info.EH_CFI_entries()) > 10
        entries = [entry for unit in info.iter_CUs() for entry in unit.iter_DIEs() if entry.tag]
        for entry in entries:
            if "DW_AT_type" in entry.attributes:
                assert entry.get_DIE_from_attribute("DW_AT_type").tag.endswith("_type")
    return {(e.tag, e.attributes["DW_AT_name"].value) for e in entries if "DW_AT_name" in e.attributes}


VALUES = {
    "my_struct": "{a = 5, b = 512, c = 23323.5}",
    "color": "Dark",
    "access": "(Read | Run)",
    "letter": "120 u'x'",
    "yes": "true",
    "maybe": "{hasValue = true, value = 9}",
    "*text": '{Length = 5, Text = u"héllo"}',
    "*numbers": "{Length = 3, Items = {1, 2, 3}}",
    "grid->Items": "{{1, 2, 3}, {4, 5, 6}}",
    "structs->Items": "{{a = 5, b = 512, c = 23323.5}, {a = 0, b = 0, c = 0}}",
    "words->Items[0]->Text": 'u"one"',
    "list->_items->Items[1]": "8",
    "dog->Friend->Name->Text": 'u"Rex"',
    "dog->Coat": "Green",
    "dog->Tag.b + dog->Age": "515",
}


def test_a_session_in_plain_gdb(runtime, symbol_format, tmp_path):
    with running(runtime, toolchain.compile_csharp(FOO, symbol_format)) as process:
        output = gdb(
            process,
            tmp_path,
            *(break_at("first"), "continue", "next", "next"),
            *("tbreak Foo.Add", "continue", "bt", "print whole", "finish", "info locals"),
            *(f"print {expression}" for expression in VALUES),
            *(break_at("bark"), "continue", "print Age + times"),
            *(break_at("inner"), "continue", "info locals"),
            *(break_at("after-loop"), "continue", "info locals", "step", "bt 1"),
        )
        assert process.communicate("\n", timeout=30)[0] == "ready\ndone\n"
        assert process.returncode == 0
    assert [line_shown(each) for each in output[1:4]] == [LINE["first"], LINE["second"], LINE["third"]]
    stack, whole, finish, outer = output[6:10]
    assert re.search(
        rf"#0 +Foo.Add \(whole=\.\.\., counter=@0x\w+: 5, ratio=1.5\) at .*\n"
        rf"#1 .* Foo.Work \(round=1\) at .*Foo.cs:{LINE['call']}\n"
        rf"#2 .* Foo.Main \(\) at .*Foo.cs:{LINE['work']}\n(.*\n)*.* mono_main ",
        stack,
    )
    assert whole == VALUES["my_struct"]
    assert finish.endswith("= 517")
    assert variables(outer).items() >= {"value": "6", "test": "512", "my_struct": whole}.items()
    assert dict(zip(VALUES, output[10:], strict=False)) == VALUES
    rest = output[10 + len(VALUES) :]
    assert rest[2] == "5"
    assert variables(rest[5]).items() >= {"i": "0", "inner": "40", "value": "6"}.items()
    assert variables(rest[8]).keys() == variables(outer).keys() == variables(rest[5]).keys() - {"i", "inner"}
    assert "Foo.Same<double> (item=2.5)" in rest[10]


def test_other_readers_find_no_fault(runtime, symbol_format, tmp_path):
    with running(runtime, toolchain.compile_csharp(FOO, symbol_format)) as process:
        result = dwarf(process.pid, tmp_path / "jit.elf")
    assert (result.returncode, result.stderr) == (0, "")
    assert checked_names(tmp_path / "jit.elf") >= {
        ("DW_TAG_subprogram", b"Dog.Bark"),
        ("DW_TAG_enumeration_type", b"Color"),
        ("DW_TAG_structure_type", b"Foo.MyStruct"),
        ("DW_TAG_structure_type", b"System.Collections.Generic.List<int>"),
    }


def test_a_program_without_symbols_has_numbered_locals(runtime, tmp_path):
    program = shutil.copy(toolchain.compile_csharp(FOO), tmp_path)
    with running(runtime, program) as process:
        assert "Foo.exe" in dwarf(process.pid, tmp_path / "jit.elf").stderr
        output = gdb(process, tmp_path, "tbreak Foo.Add", "continue", "up", "info locals")
    assert "Foo.Work (round=1)" in output[2]
    assert variables(output[3]).items() >= {"V_0": "5", "V_1": "512", "V_2": VALUES["my_struct"]}.items()


@pytest.mark.parametrize(
    ("points", "variables", "lacking"),
    [
        (True, False, "--debug=mdb-optimizations"),
        (False, True, "MONO_DEBUG=gen-seq-points"),
        (False, False, "MONO_DEBUG=gen-seq-points and --debug=mdb-optimizations"),
    ],
)
def test_missing_flags_are_named_and_nothing_is_guessed(runtime, tmp_path, points, variables, lacking):
    with running(runtime, toolchain.compile_csharp(FOO), points=points, variables=variables) as process:
        result = dwarf(process.pid, tmp_path / "jit.elf")
        output = gdb(process, tmp_path, "tbreak Foo.Work", "continue", "bt 2", "info locals")
    assert f"lacks {lacking}, so" in result.stderr and BOTH_FLAGS in result.stderr
    assert "Foo.Work (round=<optimized out>)" in output[2] and "Foo.Main ()" in output[2]
    assert (f"Foo.cs:{LINE['work']}" in output[2]) == ("Foo.cs" in output[2]) == points
    assert output[3] == "No locals."
    checked_names(tmp_path / "jit.elf")


def test_a_process_that_compiles_and_frees_code_is_read_unharmed(runtime, tmp_path):
    with running(runtime, toolchain.compile_csharp(FOO.with_name("Churn.cs"))) as process:
        result = dwarf(process.pid, tmp_path / "jit.elf")
        assert process.communicate("", timeout=30)[0] == "done\n"
    assert (result.returncode, result.stderr) == (0, "")
    assert ("DW_TAG_subprogram", b"Churn.Emit") in checked_names(tmp_path / "jit.elf")


def assert_refused(result, words):
    assert (result.returncode, result.stdout, result.stderr.count("\n")) == (1, "", 1)
    assert words in result.stderr


def test_files_are_replaced_only_with_force_and_no_draft_is_left(tmp_path):
    path = tmp_path / "my filé.elf"
    path.write_text("precious")
    with running(toolchain.runtime("6.8"), toolchain.compile_csharp(FOO)) as process:
        assert_refused(dwarf(process.pid, path), "--force")
        assert path.read_text() == "precious"
        assert_refused(dwarf(process.pid, tmp_path, "--force"), "not a regular file")
        assert_refused(dwarf(process.pid, tmp_path / "absent" / "jit.elf"), "Cannot write")
        assert dwarf(process.pid, path, "--force").stdout.startswith(f"Wrote {path}: ")
    assert path.read_bytes().startswith(b"\x7fELF")
    assert list(tmp_path.iterdir()) == [path]


def test_a_process_that_is_not_mono_is_forbidden_or_is_gone(tmp_path):
    # A process that is not dumpable is closed to all who lack CAP_SYS_PTRACE.
    code = "import ctypes; print(); input(); ctypes.CDLL(None).prctl(4, 0, 0, 0, 0); print(); input()"
    prefix = [toolchain.tool("setpriv"), "--bounding-set=-sys_ptrace"] if os.geteuid() == 0 else []
    path = tmp_path / "jit.elf"
    with subprocess.Popen(
        [sys.executable, "-uc", code], stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as other:
        other.stdout.readline()
        assert_refused(dwarf(other.pid, path), "does not run Mono")
        os.write(other.stdin.fileno(), b"\n")
        other.stdout.readline()
        assert_refused(dwarf(other.pid, path, prefix=prefix), "may not be traced")
        other.kill()
    assert_refused(dwarf(other.pid, path), "no process")
    assert not path.exists()
