"""The example that scripts/demo runs, and the benchmarks' answers."""

import subprocess
import sys

from benchmarks.workloads import WORKLOADS
from tests.support import toolchain


def python(*arguments):
    command = [sys.executable, *arguments]
    result = subprocess.run(command, cwd=toolchain.ROOT, capture_output=True, text=True, timeout=100)
    assert result.returncode == 0, result.stderr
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
    toolchain.tool("mcs")
    assert python("-m", "benchmarks", "--rounds=1", "--engine=soft").count("\n  soft ") == len(WORKLOADS)
