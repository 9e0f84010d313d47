"""`mono-dap doctor` on this machine, and on ones made poorer through PATH; and the command's help."""

import json
import os
import shutil
import subprocess

import pytest
from elftools.elf.elffile import ELFFile

from mono_dap.cli.checks import yama
from mono_dap.cli.parser import COMMANDS
from mono_dap.harness import MONO_DAP
from tests.support import toolchain


def mono_dap(*arguments, path=None, **variables):
    env = os.environ | variables | ({"PATH": str(path)} if path else {})
    command = [*MONO_DAP, *arguments]
    result = subprocess.run(command, env=env, capture_output=True, text=True, timeout=100)
    assert result.stderr == ""
    return result


def doctor(*arguments, **how):
    """The status and message of each check."""
    result = mono_dap("doctor", "--json", *arguments, **how)
    report = json.loads(result.stdout)
    checks = {each["name"]: f"{each['status']}: {each['message']}" for each in report["checks"]}
    failed = any(each["status"] == "error" for each in report["checks"])
    assert (result.returncode, report["ok"]) == (int(failed), not failed)
    return checks


def script(path, text):
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)
    return path


def test_every_engine_is_tried_on_a_complete_machine():
    checks = doctor(toolchain.compile_csharp("Orders.cs"))
    for name in (
        "mono",
        "gdb",
        "lldb",
        "layout",
        "soft",
        "native-gdb",
        "native-lldb",
        "mixed-gdb",
        "symbols",
    ):
        assert checks[name].startswith("ok: "), checks


def test_a_bare_machine_is_told_what_to_install(tmp_path):
    result = mono_dap("doctor", path=tmp_path)
    assert result.returncode == 1
    for advice in ("mono-runtime", "mono-mcs", "install gdb or lldb", "Not ready to debug (errors: 1,"):
        assert advice in result.stdout


def test_layout_is_checked_without_a_compiler_or_debugger(runtime, tmp_path):
    (tmp_path / "mono").symlink_to(runtime)
    checks = doctor(path=tmp_path)
    assert checks["layout"].startswith("ok: ")
    assert checks["engines"].startswith("skipped: ")


def test_a_runtime_with_another_layout_is_a_warning(tmp_path):
    with open(shutil.copy(toolchain.tool("mono"), tmp_path / "mono"), "r+b") as file:
        elf = ELFFile(file)
        (getter,) = elf.get_section_by_name(".dynsym").get_symbol_by_name("mono_jit_info_get_code_size")
        file.seek(next(elf.address_offsets(getter["st_value"])))
        file.write(bytes.fromhex("8b4770c3"))  # mov eax, [rdi + 0x70]; ret
    assert doctor(path=tmp_path)["layout"].startswith("warning: The native engine does not know")


def test_a_runtime_that_cannot_debug_is_an_error_and_broken_tools_are_named(tmp_path):
    script(tmp_path / "mono", f'[ "$1" = --version ] && exec {toolchain.tool("mono")} "$1"; exit 3')
    script(tmp_path / "gdb", "echo no libpython; exit 127")
    (tmp_path / "mcs").symlink_to(toolchain.tool("mcs"))
    checks = doctor(path=tmp_path)
    assert checks["soft"].startswith("error: ")
    assert checks["layout"].startswith("skipped: ")
    assert "does not run (no libpython)" in checks["gdb"]


@pytest.mark.parametrize(("text", "problem"), [("echo hello", "is not Mono"), ("exit 9", "exit status 9")])
def test_a_wrong_runtime_is_an_error(tmp_path, text, problem):
    assert problem in doctor("--runtime", script(tmp_path / "other", text), path=tmp_path)["mono"]


def test_denied_ptrace_is_a_warning(tmp_path):
    checks = doctor(path=tmp_path, LD_PRELOAD=str(toolchain.compile_c("deny_ptrace.c")))
    assert checks["ptrace"].startswith("warning: This system denies ptrace")


def test_yama_matters_only_to_the_unprivileged():
    assert "sysctl kernel.yama.ptrace_scope=0" in yama(1, privileged=False).message
    assert yama(1, privileged=True).status == yama(0, privileged=False).status == "ok"


def test_each_problem_with_symbols_has_its_way_out(tmp_path):
    def symbols(app):
        return doctor(app, path=tmp_path)["symbols"]

    source = shutil.copy(toolchain.PROGRAMS / "Orders.cs", tmp_path)
    built = toolchain.compile_csharp(source)
    os.remove(source)
    assert symbols(built).startswith("warning: ") and "sourceFileMap" in symbols(built)
    app = shutil.copy(built, tmp_path)
    assert "mcs -debug" in symbols(app)
    shutil.copy(f"{toolchain.compile_csharp('Echo.cs')}.mdb", f"{app}.mdb")
    assert "rebuild both" in symbols(app)
    assert symbols(tmp_path / "absent.exe").startswith("error: ")


def test_help_has_an_example_of_every_command():
    examples = mono_dap("--help").stdout.partition("examples:")[2]
    assert [name for name in COMMANDS if f"mono-dap {name} " not in examples] == []
