"""`mono-dap stacks` beside plain gdb on the same program. No engine takes part."""

import subprocess
from collections.abc import Callable

from benchmarks.measures import expect, now_ms, tool
from benchmarks.subject import Subject
from mono_dap.harness import MONO_DAP

Measure = Callable[[Subject], float]


def measures(threads: int, *, pause: bool = False) -> tuple[Measure, Measure]:
    """Ours and the baseline: the command's time, or the longest pause that the program notices."""

    def ours(subject: Subject) -> float:
        return _run(subject, [*MONO_DAP, "stacks", "--pid"], "Idle.Main(", threads, pause)

    def gdb(subject: Subject) -> float:
        """gdb -batch -ex "thread apply all bt", which names no managed frame"""
        command = [tool("gdb"), "-nx", "-batch", "-ex", "thread apply all bt", "-p"]
        return _run(subject, command, f"Thread {threads} ", threads, pause)

    ours.__doc__ = f"{'The pause caused by ' if pause else ''}mono-dap stacks, {threads} threads"
    return ours, gdb


def _run(subject: Subject, command: list[str], sign: str, threads: int, pause: bool) -> float:
    program = [subject.runtime, str(subject.build("Idle")), str(threads), *(["watch"] if pause else [])]
    with subprocess.Popen(program, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
        try:
            expect(process.stdout and process.stdout.readline(), "ready\n")
            start = now_ms()
            result = subprocess.run([*command, str(process.pid)], capture_output=True, text=True, timeout=120)
            elapsed = now_ms() - start
            expect(sign in result.stdout, True)
            microseconds, _ = process.communicate("\n", timeout=20)
        finally:
            process.kill()
    return int(microseconds) / 1000 if pause else elapsed
