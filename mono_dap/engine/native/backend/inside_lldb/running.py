"""Lets the process run, and makes of lldb's stops one event each.

lldb stops with a reason for each of several threads. Those beyond the first are kept, and are reported
in place of the next runs.
"""

from __future__ import annotations

import os
import re
import signal
import threading
from collections.abc import Callable, Collection
from contextlib import suppress
from typing import Any, NamedTuple

from .common import Refusal, check, command, lldb
from .looking import Looking
from .points import Points

_FAULT_ADDRESS = re.compile(r"fault address\W+(0x[0-9a-f]+)")
_MAX_DESCRIPTION = 256


class _Stop(NamedTuple):
    thread: int
    reason: int
    detail: int
    """The number of the signal or the watchpoint."""
    address: int


class Running:
    def __init__(self, target: Any, points: Points, looking: Looking, send: Callable[..., None]) -> None:
        self._debugger = target.GetDebugger()
        self._process = target.GetProcess()
        self._pid = self._process.GetProcessID()
        self._points = points
        self._looking = looking
        self._send = send
        self._signals = self._process.GetUnixSignals()
        self._faults: Collection[int] = ()
        self._at_libraries = False
        self._kept: list[_Stop] = []
        self._noted: dict[int, tuple[_Stop, bytes]] = {}
        self._suspended: set[int] = set()
        self._stepping: int | None = None
        self._memory: int | None = None
        self._threads: dict[int, None] = {}
        self._lock = threading.Lock()
        self._is_running = False
        self.is_live = False

    def attached(self) -> None:
        self.is_live = True
        for index in range(self._signals.GetNumSignals()):
            number = self._signals.GetSignalAtIndex(index)
            is_ours = number in (signal.SIGSTOP, signal.SIGTRAP)
            self._handle(number, stop=is_ours, suppress=is_ours)
        self._note_threads()
        self._send("stopped", self._pid, self._address(self._pid), "other")

    def opened_core(self) -> None:
        self._note_threads()
        first = self._process.GetThreadAtIndex(0)
        number = first.GetStopReasonDataAtIndex(0) if first.GetStopReason() == lldb.eStopReasonSignal else 0
        self._send("core", first.GetThreadID(), first.GetFrameAtIndex(0).GetPC(), number)

    def stop_at_faults(self, faults: list[int]) -> None:
        self._faults = faults
        for number in faults:
            self._handle(number, stop=True, suppress=False)

    def stop_at_libraries(self, enabled: bool) -> None:
        self._at_libraries = enabled
        command(self._debugger, f"settings set target.process.stop-on-sharedlibrary-events {enabled}")

    def resume(self, trap_for: int | None) -> None:
        if trap_for in self._threads:
            # lldb would give the signal to every thread that stands after a trap. Those wait a moment,
            # and so do the threads whose stops are still to be reported.
            trapped = {each.GetThreadID() for each in self._process if _signal_of(each) == signal.SIGTRAP}
            others = (trapped | {stop.thread for stop in self._kept}) - {trap_for}
            self._suspend(others)
            self._signals.SetShouldSuppress(signal.SIGTRAP, False)
            self._run(self._continue, soon_over=bool(others))
            self._signals.SetShouldSuppress(signal.SIGTRAP, True)
        self._suspend(set())
        self._until_reported()

    def step(self, thread: int) -> None:
        self._suspend(set())
        if not self._report_kept():
            self._stepping = thread
            # The API's step holds the other threads, one of which this one may be waiting for.
            step = "thread step-inst --run-mode all-threads --step-in-avoids-no-debug false"
            self._run(lambda: command(self._debugger, step, self._looking.thread(thread)))
            self._until_reported()

    def resume_only(self, thread: int) -> None:
        self._suspend(set(self._threads) - {thread})
        others = [stop for stop in self._kept if stop.thread != thread]
        self._kept = [stop for stop in self._kept if stop.thread == thread]
        self._until_reported()
        self._kept += others

    def detach(self) -> None:
        if self.is_live:
            self.is_live = False
            self._process.GetTarget().DeleteAllWatchpoints()
            check(self._process.Detach())
            # lldb stops threads with SIGSTOP, and one may still be on its way.
            self._signal(signal.SIGCONT)

    def interrupt(self) -> None:
        """For another thread to call."""
        with self._lock:
            if self._is_running:
                self._signal(signal.SIGSTOP)

    def poll_threads(self) -> None:
        """For another thread to call: lldb tells of threads only when the process stops."""
        with self._lock, suppress(OSError):
            if self._is_running:
                self._update_threads([int(name) for name in os.listdir(f"/proc/{self._pid}/task")])

    def _until_reported(self) -> None:
        while self.is_live and not self._report_kept():
            self._run(self._continue)
        if self._stepping is not None and self.is_live:
            with suppress(Refusal):  # There is none if the step has ended.
                command(self._debugger, "thread plan discard 1", self._looking.thread(self._stepping))
        self._stepping = None

    def _continue(self) -> None:
        check(self._process.Continue())

    def _run(self, go: Callable[[], object], soon_over: bool = False) -> None:
        self._looking.forget()
        before = self._process.GetStopID()
        go()
        self._is_running = True
        if soon_over:
            self._signal(signal.SIGSTOP)
        try:
            state = self._wait(before)
        finally:
            with self._lock:
                self._is_running = False
        if state != lldb.eStateStopped:
            self._exited()
            return
        for thread in self._note_threads():
            reason, number = thread.GetStopReason(), thread.GetThreadID()
            if reason != lldb.eStopReasonNone and number not in self._suspended:
                address = thread.GetFrameAtIndex(0).GetPC()
                stop = _Stop(number, reason, thread.GetStopReasonDataAtIndex(0), address)
                if self._is_new(stop):
                    self._kept.insert(0 if number == self._stepping else len(self._kept), stop)

    def _is_new(self, stop: _Stop) -> bool:
        """To get past a breakpoint lldb runs one thread alone. If that ends in a stop, the others still
        have their old reasons. The kernel's count of a thread's waits tells whether it has run since.
        """
        thread = stop.thread
        try:
            with open(f"/proc/{self._pid}/task/{thread}/status", "rb") as file:
                waits = file.read().partition(b"\nvoluntary_ctxt_switches:")[2]
        except OSError:
            return True
        now = stop._replace(address=0), waits  # We may have moved the thread without letting it run.
        last, self._noted[thread] = self._noted.get(thread), now
        return last != now

    def _wait(self, before: int) -> int:
        listener, event = self._debugger.GetListener(), lldb.SBEvent()
        while True:
            if not listener.WaitForEvent(1, event):
                continue
            for bound in self._points.newly_bound():
                self._send("bound", *bound)
            if lldb.SBProcess.EventIsProcessEvent(event):
                state: int = lldb.SBProcess.GetStateFromEvent(event)
                if state in (lldb.eStateExited, lldb.eStateDetached):
                    return state
                is_final = state == lldb.eStateStopped and not lldb.SBProcess.GetRestartedFromEvent(event)
                if is_final and self._process.GetStopID() != before:
                    return state

    def _exited(self) -> None:
        self.is_live = False
        code = self._process.GetExitStatus()
        if code < 0:
            raise Refusal(self._process.GetExitDescription() or "it lost the process")
        # The API gives the same status for an exit with 9 as for a death by SIGKILL.
        history = command(self._debugger, "process plugin packet history")
        self._update_threads([])
        self._send("exited", code + 128 * bool(re.search(rf"read packet: \$X{code:02x}[;#]", history)))

    def _report_kept(self) -> bool:
        while self._kept:
            thread, reason, detail, address = self._kept.pop(0)
            # A thread that has been moved since is no longer at its trap.
            is_there = thread in self._threads and self._address(thread) == address
            if is_there and (what := self._explain(thread, reason, detail)):
                self._send("stopped", thread, address, *what)
                return True
        return False

    def _explain(self, thread: int, reason: int, detail: int) -> list[Any] | None:
        """The cause and what goes with it, unless the stop is of no interest."""
        if reason in (lldb.eStopReasonBreakpoint, lldb.eStopReasonWatchpoint):
            frame = self._looking.thread(thread).GetFrameAtIndex(0)
            address = frame.GetPC()
            # A write can leave the thread at a breakpoint, which lldb then passes without a stop.
            spots = self._points.spots_at(address)
            is_write = reason == lldb.eStopReasonWatchpoint
            if is_write:
                spots += self._points.spots_watching(detail)
            if self._points.is_hooked(address, frame, self._read):
                return ["hook", spots]
            if spots:
                return ["spot", spots]
            if is_write:
                return None
            if thread == self._stepping and not self._has_plan(thread):
                return ["step"]
        elif reason == lldb.eStopReasonSignal:
            if detail in self._faults:
                return ["fault", [], detail, self._fault_address(thread)]
            return {int(signal.SIGTRAP): ["trap"], int(signal.SIGSTOP): ["other"]}.get(detail)
        elif reason == lldb.eStopReasonPlanComplete and thread == self._stepping:
            return ["step"]
        elif reason == lldb.eStopReasonExec and self._memory is not None:
            os.close(self._memory)
            self._memory = None
        return ["other"] if self._at_libraries else None

    def _has_plan(self, thread: int) -> bool:
        index = self._looking.thread(thread).GetIndexID()
        return "Active plan stack" in command(self._debugger, f"thread plan list {index}")

    def _fault_address(self, thread: int) -> int | None:
        """Not from `GetSiginfo`, which can answer for another thread that stopped at the same time."""
        found = _FAULT_ADDRESS.search(self._looking.thread(thread).GetStopDescription(_MAX_DESCRIPTION))
        return int(found[1], 16) if found else None

    def _address(self, thread: int) -> int:
        return int(self._looking.thread(thread).GetFrameAtIndex(0).GetPC())

    def _read(self, address: int, size: int) -> int:
        """Not through lldb, which would ask its own server for each."""
        if self._memory is None:
            self._memory = os.open(f"/proc/{self._pid}/mem", os.O_RDONLY)
        return int.from_bytes(os.pread(self._memory, size, address), "little")

    def _suspend(self, threads: set[int]) -> None:
        for number in self._suspended - threads:
            self._process.GetThreadByID(number).Resume()
        for number in threads - self._suspended:
            self._process.GetThreadByID(number).Suspend()
        self._suspended = threads

    def _handle(self, number: int, *, stop: bool, suppress: bool) -> None:
        self._signals.SetShouldStop(number, stop)
        self._signals.SetShouldNotify(number, stop)
        self._signals.SetShouldSuppress(number, suppress)

    def _signal(self, number: int) -> None:
        with suppress(ProcessLookupError):
            os.kill(self._pid, number)

    def _note_threads(self) -> list[Any]:
        threads = list(self._process)
        self._update_threads([thread.GetThreadID() for thread in threads])
        return threads

    def _update_threads(self, live: list[int]) -> None:
        for thread in sorted(set(live) - self._threads.keys(), key=lambda each: (each != self._pid, each)):
            self._threads[thread] = None
            self._send("created", thread)
        for thread in self._threads.keys() - set(live):
            del self._threads[thread]
            self._noted.pop(thread, None)
            self._send("gone", thread)


def _signal_of(thread: Any) -> int:
    return int(thread.GetStopReasonDataAtIndex(0)) if thread.GetStopReason() == lldb.eStopReasonSignal else 0
