"""What the workloads are compared with. Each takes the same subject and gives the same unit."""

import statistics
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

from benchmarks.measures import adapter_pid, expect, now_ms, peak_megabytes, tool
from benchmarks.subject import Subject
from mono_dap.harness import Client

IDLE_ADAPTER = (sys.executable, Path(__file__).with_name("idle_adapter.py"))


def plain_run(name: str) -> Callable[[Subject], float]:
    def baseline(subject: Subject) -> float:
        """the program run to its end by plain mono, under plain gdb for the engines but soft"""
        return run_to_end(subject, subject.build(name))

    return baseline


def run_to_end(subject: Subject, *program: str | Path) -> float:
    command = [subject.runtime, *program]
    if subject.engine != "soft":
        quiet = "handle SIGXCPU SIGPWR SIG33 SIG34 SIG35 SIG36 SIG37 SIG38 nostop noprint"
        gdb = [tool("gdb"), "-nx", "-batch", "-return-child-result"]
        command = [*gdb, "-ex", quiet, "-ex", "run", "--args", *command]
    start = now_ms()
    # With a timeout but no pipe to wait on, subprocess would poll and round the time up.
    result = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, timeout=60)
    elapsed = now_ms() - start
    expect(result.returncode, 0)
    return elapsed


def idle_requests(subject: Subject) -> float:
    """as many requests, five, to a Python adapter that does nothing"""
    times = []
    with Client.spawn(IDLE_ADAPTER) as client:
        for _ in range(200):
            start = now_ms()
            for command in ("next", "stackTrace", "threads", "scopes", "variables"):
                client.request(command, {})
            times.append(now_ms() - start)
    return statistics.median(times)


def idle_memory(subject: Subject) -> float:
    """a Python adapter that does nothing"""
    with Client.spawn(IDLE_ADAPTER) as client:
        client.request("initialize", {})
        return peak_megabytes(adapter_pid(client))
