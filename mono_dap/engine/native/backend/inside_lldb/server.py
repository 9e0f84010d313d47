"""Reads requests and hands each to the part that has a method of its name."""

from __future__ import annotations

import json
import os
import select
import signal
import threading
import time
from contextlib import suppress
from typing import Any

from .common import Refusal, check, command, lldb
from .looking import Looking
from .points import Points
from .running import Running

_SETTINGS = (
    "target.load-script-from-symbol-file false",
    "target.load-cwd-lldbinit false",
    "target.preload-symbols false",
    "target.auto-import-clang-modules false",
    "target.process.thread.step-out-avoid-nodebug false",
    "symbols.enable-external-lookup false",
    "plugin.process.gdb-remote.use-libraries-svr4 false",  # Its XML cannot hold every file name.
    "plugin.jit-loader.gdb.enable off",
    "plugin.process.gdb-remote.packet-timeout 60",
)
_POLL_MILLISECONDS = 50


class Server:
    def __init__(self) -> None:
        # Whatever lldb or its children print must not get among the replies.
        self._input, self._output = open(os.dup(0), "rb"), open(os.dup(1), "wb")  # noqa: SIM115
        nothing = os.open(os.devnull, os.O_RDWR)
        os.dup2(nothing, 0)
        os.dup2(nothing, 1)
        self._writing = threading.Lock()
        self._debugger = lldb.SBDebugger.Create(False)
        self._parts: list[object] = [self]
        self._running: Running | None = None
        self._abandoned = False
        for setting in _SETTINGS:
            command(self._debugger, f"settings set {setting}")

    def attach(self, pid: int) -> None:
        target, error = self._debugger.CreateTarget(""), lldb.SBError()
        # For the libraries that the program loads by a relative name: ./x.so, and lib/x.so.
        command(self._debugger, f"settings set target.exec-search-paths /proc/{pid}/cwd")
        target.AppendImageSearchPath(".", f"/proc/{pid}/cwd", error)
        check(error)
        self._debugger.SetAsync(False)
        target.Attach(lldb.SBAttachInfo(pid), error)
        check(error)
        self._debugger.SetAsync(True)
        events = lldb.SBTarget.eBroadcastBitModulesLoaded | lldb.SBTarget.eBroadcastBitBreakpointChanged
        target.GetBroadcaster().AddListener(self._debugger.GetListener(), events)
        self._begin(target).attached()

    def open_core(self, executable: str, core: str) -> None:
        error = lldb.SBError()
        target = self._debugger.CreateTarget(executable, None, None, False, error)
        check(error)
        target.LoadCore(core, error)
        check(error)
        self._begin(target).opened_core()

    def serve(self) -> None:
        self._output.write(b"\n")
        threading.Thread(target=self._watch, daemon=True).start()
        for line in self._input:
            if self._abandoned:
                break
            number, name, arguments = json.loads(line)
            try:
                result = next(getattr(part, name) for part in self._parts if hasattr(part, name))(*arguments)
            except Exception as error:  # noqa: BLE001
                self._send("error", number, str(error) if isinstance(error, Refusal) else repr(error))
            else:
                if number:
                    self._send("reply", number, result)
        if self._running:
            self._running.detach()

    def _begin(self, target: Any) -> Running:
        points, looking = Points(target), Looking(target)
        self._running = Running(target, points, looking, self._send)
        self._parts += (points, looking, self._running)
        return self._running

    def _watch(self) -> None:
        """While the process runs nothing reads the input, so this thread looks for its end."""
        poll = select.poll()
        poll.register(self._input, select.POLLHUP)
        while not poll.poll(_POLL_MILLISECONDS):
            if self._running:
                self._running.poll_threads()
        self._abandoned = True
        while self._running:
            self._running.interrupt()
            time.sleep(_POLL_MILLISECONDS / 1000)

    def _send(self, *message: object) -> None:
        with self._writing, suppress(BrokenPipeError):
            self._output.write(json.dumps(message, ensure_ascii=False).encode("utf-8", "replace") + b"\n")
            self._output.flush()


def main() -> None:
    """The end of the input is the only order to leave, since that must begin with detaching."""
    signal.signal(signal.SIGHUP, signal.SIG_IGN)
    try:
        Server().serve()
    finally:
        os._exit(0)
