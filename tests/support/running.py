"""Stuck.cs as a process that no debugger started, and cores of it."""

import contextlib
import os
import resource
import signal
import subprocess
from pathlib import Path

from mono_dap.harness.markers import line_of
from tests.support import toolchain

SOURCE = toolchain.PROGRAMS / "Stuck.cs"
EXIT_CODE = 2


def line(marker):
    return line_of(SOURCE, marker)


class Running:
    def __init__(self, process, folder):
        self.process = process
        self.pid = process.pid
        self._folder = folder

    def say(self, text):
        """Sends a line and gives the answer."""
        print(text, file=self.process.stdin, flush=True)
        return self.process.stdout.readline().strip()

    def assert_unharmed(self):
        assert self.say("load") == "b"
        self.process.stdin.close()
        assert self.process.wait(20) == EXIT_CODE

    def gcore(self):
        core = self._folder / "a cœur's core"
        command = [toolchain.tool("gdb"), "-nx", "-batch", "-p", str(self.pid), "-ex", "gcore taken"]
        subprocess.run(command, cwd=self._folder, capture_output=True, check=True, timeout=60)
        return (self._folder / "taken").rename(core)

    def crash(self, how="crash"):
        """The core that the kernel writes."""
        if not Path("/proc/sys/kernel/core_pattern").read_text().startswith("core"):
            toolchain.missing("kernel.core_pattern does not put cores in the working directory")
        resource.prlimit(self.pid, resource.RLIMIT_CORE, (resource.RLIM_INFINITY,) * 2)
        print(how, file=self.process.stdin, flush=True)
        assert self.process.wait(60) in (-signal.SIGABRT, -signal.SIGSEGV)
        return next(self._folder.glob("core*"))


@contextlib.contextmanager
def running(runtime, program, folder, *, waiters=2, with_flags=False):
    flags, debug = (["--debug=mdb-optimizations"], ",gen-seq-points") if with_flags else ([], "")
    with subprocess.Popen(
        [runtime, *flags, program, str(waiters)],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        text=True,
        errors="replace",
        cwd=folder,
        # Otherwise a crashing Mono runs gdb on itself, which takes seconds.
        env=os.environ | {"MONO_DEBUG": "no-gdb-backtrace" + debug},
    ) as process:
        try:
            assert process.stdout.readline() == "ready\n"
            started = Running(process, folder)
            assert started.say("hello") == "hello"
            yield started
        finally:
            process.kill()
