"""The example that scripts/demo runs, and the benchmarks' answers."""

import shlex
import subprocess
import sys

from benchmarks.workloads import WORKLOADS
from mono_dap.harness import MONO_DAP
from tests.support import toolchain


def python(*arguments):
    command = [sys.executable, *arguments]
    result = subprocess.run(command, cwd=toolchain.ROOT, capture_output=True, text=True, timeout=100)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def test_the_example_is_debugged_with_both_engines():
    toolchain.tool("gdb")
    shown = python(
        "examples/debug_survey.py", toolchain.compile_csharp(toolchain.ROOT / "examples/Survey.cs")
    )
    _, soft, native = shown.split("\n=== ")
    for part in (soft, native):
        assert "Station = 5, Samples = 512, Total = 1664.5" in part
        assert "Survey.Mean(" in part
        assert part.endswith("exit code: 3\n")


def test_every_benchmark_gets_the_right_answer():
    for name in ("gdb", "cc"):
        toolchain.tool(name)
    runtime = toolchain.mono_612_tool("mono")
    report = python("-m", "benchmarks", "--rounds=1", "--engine=soft", "--runtime", runtime)
    assert report.count("x the baseline\n") == len(WORKLOADS), report


def test_a_peer_is_measured_against_the_goal():
    toolchain.tool("mcs")
    report = python("-m", "benchmarks", "array", "--rounds=1", "--peer", shlex.join(MONO_DAP))
    assert "x better (goal 10x" in report
