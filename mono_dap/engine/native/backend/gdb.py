"""The backend on gdb's machine interface."""

import math
import os
import re
import shutil
import signal
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager, suppress
from itertools import pairwise

import trio

from mono_dap.engine.errors import DebugError, Disconnected
from mono_dap.engine.native.backend.interface import (
    BackendEvent,
    Cause,
    Exited,
    Match,
    NativeFrame,
    Stopped,
    ThreadCreated,
    ThreadGone,
)
from mono_dap.engine.native.backend.mi import CommandFailed, Connection, parse, quote, words
from mono_dap.engine.native.tasks import background
from mono_dap.engine.process import Child

_OPTIONS = ("--nx", "--quiet", "--interpreter=mi2", "-iex", "set auto-load off")
_SETTINGS = (
    "confirm off",
    "language c",
    "may-call-functions off",
    "breakpoint always-inserted on",
    "print frame-arguments none",
    "backtrace past-main on",
    # Libraries' symbols wait for the first backtrace. Separate debug files and libthread_db are never needed.
    "auto-solib-add off",
    "debug-file-directory",
    f"libthread-db-search-path {os.devnull}",
)
_SIGNALS = ("all nostop noprint pass", "SIGINT nostop noprint pass", "SIGSTOP stop print nopass")
_ATTACH_SECONDS = 20
_INTEGER_TYPES = {4: "unsigned int", 8: "unsigned long"}
_NEW_THREAD = re.compile(r'~"\[New .*?LWP (\d+)')


@asynccontextmanager
async def start(path: str | None) -> AsyncIterator["Gdb"]:
    """Runs gdb, from PATH unless told where it is."""
    program = shutil.which(path or "gdb")
    if program is None:
        raise DebugError(
            f'Cannot find the native debugger {path}: correct "nativeDebuggerPath".'
            if path
            else 'The native engine needs gdb, which is not on PATH: install it or set "nativeDebuggerPath".'
        )
    environment = {**os.environ, "LC_ALL": "C", "DEBUGINFOD_URLS": ""}
    child = Child([os.path.abspath(program), *_OPTIONS], cwd="/", env=environment)
    try:
        gdb = Gdb(child)
        async with background(gdb.run):
            yield gdb
    finally:
        await child.aclose()


def _console(command: str) -> str:
    return f"-interpreter-exec console {quote(command)}"


def _expression(match: Match) -> str:
    *path, last = match.offsets
    place = f"${match.register}"
    for offset in path:
        place = f"*(unsigned long*)({place}+{offset})"
    number = f"*({_INTEGER_TYPES[match.size]}*)({place}+{last})"
    return "(" + "||".join(f"{number}=={value}" for value in sorted(match.values)) + ")"


def _signal_number(name: str) -> int:
    return signal.Signals[name] if name in signal.Signals.__members__ else int(re.sub(r"\D", "", name) or 0)


class Gdb:
    def __init__(self, child: Child) -> None:
        self._mi = Connection(child, self._on_line)
        self._report, self._events = trio.open_memory_channel[BackendEvent | DebugError](math.inf)
        self._pid = 0
        self._ended = False
        self._numbers: dict[int, str] = {}
        """gdb's number for each thread."""
        self._threads: dict[str, int] = {}
        self._newest = ""
        self._hooks: dict[int, str] = {}
        self._register_numbers: dict[str, str] = {}
        self._new_libraries = True
        for setting in _SETTINGS:
            self._mi.tell(f"-gdb-set {setting}")
        for handling in _SIGNALS:
            self._mi.tell(_console(f"handle {handling}"))

    async def run(self) -> None:
        self._report.send_nowait(await self._mi.run())

    @property
    def threads(self) -> Sequence[int]:
        return list(self._numbers)

    async def attach(self, pid: int) -> None:
        self._pid = pid
        with trio.move_on_after(_ATTACH_SECONDS):
            try:
                await self._mi.ask(f"-target-attach {pid}").get()
            except CommandFailed as error:
                raise DebugError(
                    f"gdb cannot attach to the program ({error.reason}): allow ptrace"
                    " (kernel.yama.ptrace_scope at most 1; SYS_PTRACE in a container)"
                    ' or use "engine": "soft".'
                ) from None
            return
        raise DebugError('gdb does not answer: check that "nativeDebuggerPath" names a working gdb.')

    async def detach(self) -> None:
        self._ended = True
        await self._mi.ask("-target-detach").get()
        # A spare interrupt may still be on its way.
        with suppress(ProcessLookupError):
            os.kill(self._pid, signal.SIGCONT)

    async def next_event(self) -> BackendEvent:
        event = await self._events.receive()
        if isinstance(event, DebugError):
            raise event
        return event

    def resume(self, trap_for: int | None = None) -> None:
        if trap_for in self._numbers:
            self._mi.tell(f"-thread-select {self._numbers[trap_for]}")
            self._mi.tell(_console("signal SIGTRAP"))
        else:
            self._mi.tell("-exec-continue")

    def interrupt(self) -> None:
        # Not gdb's SIGINT, which the program may block, or may be sent by someone else and must then get.
        if not self._ended:
            with suppress(ProcessLookupError):
                os.kill(self._pid, signal.SIGSTOP)

    def stop_at_libraries(self, enabled: bool) -> None:
        self._mi.tell(f"-gdb-set stop-on-solib-events {int(enabled)}")

    async def add_hook(self, address: int, *, enabled: bool = True) -> None:
        reply = self._mi.ask(f"-break-insert {'' if enabled else '-d '}*{address:#x}")
        self._hooks[address] = (await reply.get())["bkpt"]["number"]

    def set_hook(self, address: int, condition: Sequence[Match] | None) -> None:
        number = self._hooks[address]
        if condition is None:
            self._mi.tell(f"-break-disable {number}")
        else:
            self._mi.tell(f"-break-condition {number} {'&&'.join(map(_expression, condition))}")
            self._mi.tell(f"-break-enable {number}")

    async def registers(
        self, thread: int, levels: Sequence[int], names: Sequence[str]
    ) -> list[Mapping[str, int]]:
        if not self._register_numbers:
            known = (await self._mi.ask("-data-list-register-names").get())["register-names"]
            self._register_numbers = {name: str(number) for number, name in enumerate(known)}
        wanted = {self._register_numbers[name]: name for name in names}
        command = f"-data-list-register-values {self._select(thread)}"
        replies = [self._mi.ask(f"{command} --frame {level} x {' '.join(wanted)}") for level in levels]
        found = [words(await reply.line()) for reply in replies]
        return [
            {
                wanted[number]: int(value, 16)
                for (key, number), (next_key, value) in pairwise(results)
                if (key, next_key) == ("number", "value") and value.startswith("0x")
            }
            for results in found
        ]

    def set_registers(self, thread: int, values: Mapping[str, int], level: int = 0) -> None:
        for name, value in values.items():
            frame = f"{self._select(thread)} --frame {level}"
            self._mi.tell(f"-data-evaluate-expression {frame} ${name}={value:#x}")

    async def backtrace(self, thread: int, limit: int) -> list[NativeFrame]:
        if self._new_libraries:
            self._new_libraries = False
            self._mi.ask(_console("sharedlibrary"))
        reply = self._mi.ask(f"-stack-list-frames {self._select(thread)} --no-frame-filters 0 {limit - 1}")
        return [
            NativeFrame(
                int(frame["addr"], 16),
                None if frame.get("func") == "??" else frame.get("func"),
                frame.get("from"),
                frame.get("fullname"),
                int(frame["line"]) if "line" in frame else None,
            )
            for frame in (await reply.get())["stack"]
        ]

    def add_symbols(self, path: str) -> None:
        escaped = re.sub(r"""([\s\\'"])""", r"\\\1", path)
        self._mi.tell(_console(f"add-symbol-file -- {escaped}"))

    def remove_symbols(self, path: str, address: int) -> None:
        self._mi.tell(_console(f"remove-symbol-file -a {address:#x}"))

    def _select(self, thread: int) -> str:
        if thread not in self._numbers:
            raise DebugError("The thread has ended.")
        return f"--thread {self._numbers[thread]}"

    def _on_line(self, line: str) -> None:
        if line.startswith("*stopped"):
            self._report.send_nowait(self._stop(dict(words(line))))
        elif line.startswith("=thread-created"):
            self._newest = parse(line)[1]["id"]
            if not self._numbers:
                self._add_thread(self._pid)
        elif match := _NEW_THREAD.match(line):
            # Only this console line gives the kernel's id while the process runs.
            self._add_thread(int(match[1]))
        elif line.startswith("=thread-exited"):
            if thread := self._threads.pop(parse(line)[1]["id"], None):
                del self._numbers[thread]
                self._report.send_nowait(ThreadGone(thread))
        elif line.startswith("=library-loaded"):
            self._new_libraries = True

    def _add_thread(self, thread: int) -> None:
        if thread not in self._numbers:
            self._numbers[thread] = self._newest
            self._threads[self._newest] = thread
            self._report.send_nowait(ThreadCreated(thread))

    def _stop(self, record: Mapping[str, str]) -> BackendEvent:
        reason, name = record.get("reason", ""), record.get("signal-name", "")
        if reason.startswith("exited"):
            self._ended = True
            self._mi.fail(Disconnected())
            return Exited(128 + _signal_number(name) if name else int(record.get("exit-code", "0"), 8))
        cause = Cause.HOOK if reason == "breakpoint-hit" else Cause.TRAP if name == "SIGTRAP" else Cause.OTHER
        thread = self._threads.get(record.get("thread-id", ""), self._pid)
        return Stopped(thread, int(record.get("addr", "0"), 16), cause)
