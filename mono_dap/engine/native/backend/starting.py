"""Finds a native debugger and runs it for the length of a block."""

import ctypes
import os
import re
import shutil
import signal
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from typing import Literal

import trio

from mono_dap.engine import launcher
from mono_dap.engine.errors import DebugError
from mono_dap.engine.native.backend.gdb import Gdb
from mono_dap.engine.native.backend.interface import Backend
from mono_dap.engine.native.backend.lldb import Lldb
from mono_dap.engine.process import Child
from mono_dap.engine.tasks import background

Kind = Literal["gdb", "lldb"]

_ENVIRONMENT = {
    # Messages in English, and the program's strings as UTF-8.
    "LC_ALL": "C.UTF-8",
    "LANGUAGE": None,
    "DEBUGINFOD_URLS": "",
    "PYTHONHOME": None,
    "PYTHONPATH": None,
}
_DETACH_SECONDS = 5
_PR_SET_PDEATHSIG = 1


@asynccontextmanager
async def start(
    debugger: Kind | None, path: str | None, *, attached: bool, lifeline: int | None = None
) -> AsyncIterator[Backend]:
    """With `attached` the process is not ours, and the debugger lets go of it however we end.

    The debugger holds `lifeline` open for as long as it lives.
    """
    kind, program = find(debugger, path)
    driver = Gdb if kind == "gdb" else Lldb
    tether = _leave_with_parent if attached else launcher.die_with_parent
    child = Child([program, *driver.OPTIONS], cwd="/", env=_ENVIRONMENT, inherited_fd=lifeline, tether=tether)
    try:
        backend = Gdb(child, attached=attached) if kind == "gdb" else Lldb(child)

        async def follow() -> None:
            await backend.follow()
            if attached:
                backend.leftovers.remove()

        async with background(follow):
            yield backend
    finally:
        if attached:
            with trio.move_on_after(_DETACH_SECONDS, shield=True), suppress(ProcessLookupError):
                child.stdin.close()
                os.kill(child.pid, signal.SIGHUP)
                async for _ in child.stdout:
                    pass
        await child.aclose()


def find(debugger: Kind | None, path: str | None) -> tuple[Kind, str]:
    """Which debugger to run, and its absolute path."""
    if path:
        if not (program := shutil.which(path)):
            raise DebugError(f'Cannot find the native debugger {path}: correct "nativeDebuggerPath".')
        return debugger or ("lldb" if "lldb" in os.path.basename(path) else "gdb"), os.path.abspath(program)
    kinds: tuple[Kind, ...] = (debugger,) if debugger else ("gdb", "lldb")
    for kind in kinds:
        if program := shutil.which(kind) or _newest(kind):
            return kind, os.path.abspath(program)
    either = ', or leave "nativeDebugger" out to take gdb or lldb, whichever is there' if debugger else ""
    raise DebugError(
        f"Native debugging needs {' or '.join(kinds)}, which is not on PATH:"
        f' install it or set "nativeDebuggerPath"{either}.'
    )


def _newest(kind: Kind) -> str | None:
    """Among names such as lldb-16."""
    versions = {}
    for folder in os.get_exec_path():
        with suppress(OSError):
            for name in os.listdir(folder):
                if (match := re.fullmatch(rf"{kind}-?(\d+)", name)) and (program := shutil.which(name)):
                    versions[int(match[1])] = program
    return versions[max(versions)] if versions else None


def _leave_with_parent() -> None:
    """gdb does not read its input while the process runs, but SIGHUP makes it detach at any time.

    SIGTERM would also cut the detaching short, and leave watchpoints behind.
    """
    signal.signal(signal.SIGHUP, signal.SIG_DFL)
    signal.signal(signal.SIGPIPE, signal.SIG_IGN)
    ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGHUP)
