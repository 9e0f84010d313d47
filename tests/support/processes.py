"""Finds the processes that a test leaves behind."""

import contextlib
import ctypes
import os
import select
import signal
import time
from pathlib import Path

from mono_dap.engine.launcher import open_pidfd

PR_SET_CHILD_SUBREAPER = 36
ACCEPT, RECEIVE = "43", "45"  # The numbers of system calls.


@contextlib.contextmanager
def no_process_left(grace=5):
    """Fails if a process started within the block, at any depth, outlives it. It is then killed."""
    prctl = ctypes.CDLL(None).prctl
    before = children()
    # Orphans now become our children instead of init's, so none can slip away.
    prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    survivors = []
    try:
        yield
    finally:
        while left := children() - before:
            for pid in left:
                if not ends(pid, grace):
                    survivors.append(Path(f"/proc/{pid}/cmdline").read_bytes().replace(b"\0", b" "))
                    os.kill(pid, signal.SIGKILL)
            for pid in left:
                os.waitpid(pid, 0)
        prctl(PR_SET_CHILD_SUBREAPER, 0, 0, 0, 0)
    assert not survivors, f"Left running: {survivors}"


def children():
    """The ids of this process's children."""
    lists = Path("/proc/self/task").glob("*/children")
    return {int(pid) for path in lists for pid in path.read_text().split()}


def ends(pid, timeout=10):
    """Waits for a process to end, and tells whether it did."""
    try:
        handle = open_pidfd(pid)
    except ProcessLookupError:
        return True
    try:
        return bool(select.select([handle], [], [], timeout)[0])
    finally:
        os.close(handle)


def _wait_while_any_thread(pid, holds, timeout=10):
    def holds_if_alive(thread):
        with contextlib.suppress(OSError):
            return holds(thread)

    deadline = time.monotonic() + timeout
    while any(map(holds_if_alive, Path(f"/proc/{pid}/task").glob("*"))):
        assert time.monotonic() < deadline, f"A thread of {pid} still {holds.__name__}."
        os.sched_yield()


def suspend(pid):
    """Threads run on after a SIGSTOP until one of them has taken it."""

    def runs(thread):
        return (thread / "stat").read_text().rpartition(") ")[2][0] != "T"

    os.kill(pid, signal.SIGSTOP)
    _wait_while_any_thread(pid, runs)


def wait_for_idle_agent(pid):
    """After a detach Mono starts a new thread for its agent, and can hang if it shuts down meanwhile."""

    def works(thread):
        is_agent = (thread / "comm").read_text() == "Debugger agent\n"
        return is_agent and (thread / "syscall").read_text().split()[0] not in (ACCEPT, RECEIVE)

    _wait_while_any_thread(pid, works)


def listening_sockets(pid):
    """Those of a process and all that it has started."""
    rows = [
        line.split() for table in Path("/proc/net").glob("tcp*") for line in table.read_text().splitlines()
    ]
    listeners = {f"socket:[{row[9]}]" for row in rows if row[3] == "0A"}
    found = listeners & {os.path.basename(os.path.realpath(fd)) for fd in Path(f"/proc/{pid}/fd").iterdir()}
    for children in Path(f"/proc/{pid}/task").glob("*/children"):
        found = found.union(*map(listening_sockets, children.read_text().split()))
    return found
