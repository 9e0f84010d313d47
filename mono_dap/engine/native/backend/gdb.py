"""The backend on gdb's machine interface."""

import math
import os
import re
import signal
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, suppress
from functools import lru_cache
from itertools import chain, pairwise

import trio
from msgspec.structs import replace

from mono_dap.engine.errors import DebugError, Disconnected
from mono_dap.engine.machine import AddressSpot, FunctionSpot, Instruction, NativeVariable, Placed, SourceSpot
from mono_dap.engine.native.backend import rules
from mono_dap.engine.native.backend.gdb_spots import INTEGER_TYPES, Spots, line_of
from mono_dap.engine.native.backend.gdb_values import Values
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
from mono_dap.engine.native.backend.leftovers import Leftovers
from mono_dap.engine.native.backend.mi import (
    CommandFailed,
    Connection,
    Payload,
    Reply,
    frame_records,
    parse,
    quote,
    words,
)
from mono_dap.engine.process import Child

_SETTINGS = (
    "confirm off",
    "language c",
    "may-call-functions off",
    "print frame-arguments none",
    "backtrace past-main on",
    "disassembly-flavor intel",
    # Libraries' symbols wait for the first backtrace. Separate debug files and libthread_db are never needed.
    "auto-solib-add off",
    "debug-file-directory",
    f"libthread-db-search-path {os.devnull}",
)
_SIGNALS = ("all nostop noprint pass", "SIGINT nostop noprint pass", "SIGSTOP stop print nopass")
_FAULT_ADDRESS = '"(unsigned long)$_siginfo._sifields._sigfault.si_addr"'
_CORE_SIGNAL = re.compile(r'~"Program terminated with signal (\w+)')
_NEW_THREAD = re.compile(r'~"\[New .*?LWP (\d+)')


def _console(command: str) -> str:
    return f"-interpreter-exec console {quote(command)}"


def _file_argument(path: str) -> str:
    # gdb 16 drops a line break that follows a backslash, so that one character goes in quotes.
    return re.sub(r"""([^\S\n]|[\\'"])""", r"\\\1", os.path.abspath(path)).replace("\n", "'\n'")


def _expression(match: Match) -> str:
    *path, last = match.offsets
    place = f"${match.register}"
    for offset in path:
        place = f"*(unsigned long*)({place}+{offset})"
    number = f"*({INTEGER_TYPES[match.size]}*)({place}+{last})"
    return "(" + "||".join(f"{number}=={value}" for value in sorted(match.values)) + ")"


def _signal_number(name: str) -> int:
    return signal.Signals[name] if name in signal.Signals.__members__ else int(re.sub(r"\D", "", name) or 0)


@lru_cache(maxsize=4096)
def _native_frame(record: str) -> NativeFrame:
    frame = parse(record)[1]
    function = None if frame.get("func") == "??" else frame.get("func")
    return NativeFrame(
        int(frame["addr"], 16), function, frame.get("from"), frame.get("fullname"), line_of(frame)
    )


class Gdb:
    OPTIONS = ("--nx", "--quiet", "--interpreter=mi3", "-iex", "set auto-load off")

    def __init__(self, child: Child, *, attached: bool) -> None:
        self._mi = Connection(child, self._on_line)
        self._report, self._events = trio.open_memory_channel[BackendEvent | DebugError](math.inf)
        self._spots = Spots(self._mi)
        self._values = Values(self._mi)
        self._fault: tuple[Stopped, Reply] | None = None
        """A stop whose address is being asked for."""
        self._files = ExitStack()
        self._core_signal = 0
        self._one_thread = False
        self._pid = 0
        self.leftovers = Leftovers()
        self._ended = False
        self._numbers: dict[int, str] = {}
        """gdb's number for each thread."""
        self._threads: dict[str, int] = {}
        self._newest = ""
        self._hooks: dict[int, int] = {}
        self._step_is_aborted = False
        self._register_numbers: dict[str, str] = {}
        self._new_libraries = True
        self._follows_libraries = False
        for setting in _SETTINGS:
            self._mi.tell(f"-gdb-set {setting}")
        # If gdb dies at a stop, the thread runs into its breakpoint again before we can take that out.
        self._mi.tell(f"-gdb-set breakpoint always-inserted {'off' if attached else 'on'}")
        for handling in _SIGNALS:
            self._mi.tell(_console(f"handle {handling}"))

    async def follow(self) -> None:
        with self._files:
            self._report.send_nowait(await self._mi.run())

    @property
    def threads(self) -> Sequence[int]:
        return list(self._numbers)

    async def attach(self, pid: int) -> None:
        self._pid = self.leftovers.pid = pid
        # A library keeps the relative name by which it was loaded, as with LD_LIBRARY_PATH=.
        self._mi.tell(f"-gdb-set solib-search-path /proc/{pid}/cwd")
        with trio.move_on_after(rules.ATTACH_SECONDS):
            try:
                await self._mi.ask(f"-target-attach {pid}").get()
            except CommandFailed as error:
                raise rules.cannot_attach("gdb", error.reason) from None
            return
        raise rules.no_answer("gdb")

    async def open_core(self, executable: str, core: str) -> None:
        self._ended = True
        try:
            await self._mi.ask(_console(f"file -- {_file_argument(executable)}")).line()
            # Versions of gdb differ on how a core's name is quoted, so it gets one that needs no quoting.
            file = os.open(core, os.O_RDONLY)
            self._files.callback(os.close, file)
            await self._mi.ask(f"-target-select core /proc/{os.getpid()}/fd/{file}").line()
        except (CommandFailed, OSError) as error:
            reason = error.reason if isinstance(error, CommandFailed) else error.strerror
            raise DebugError(f"gdb cannot open the core file {core}: {reason}.") from None
        if not self._numbers:
            raise DebugError(f"The core file {core} has no threads.")
        thread = self.threads[0]
        self._numbers = dict(sorted(self._numbers.items()))
        top = await self._mi.ask(f"-stack-info-frame {self._select(thread)} --frame 0").get()
        self._report.send_nowait(rules.core_stop(thread, int(top["frame"]["addr"], 16), self._core_signal))

    async def detach(self) -> None:
        self._ended = True
        await self._mi.ask("-target-detach").get()
        # A spare interrupt may still be on its way.
        with suppress(ProcessLookupError):
            os.kill(self._pid, signal.SIGCONT)

    async def next_event(self) -> BackendEvent:
        if self._fault is None:
            event = await self._events.receive()
            if isinstance(event, DebugError):
                raise event
            self.leftovers.note_event(event)
            if (
                not isinstance(event, Stopped)
                or event.cause is not Cause.FAULT
                or event.signal == signal.SIGABRT
            ):
                return event
            command = f"-data-evaluate-expression {self._select(event.thread)} {_FAULT_ADDRESS}"
            self._fault = event, self._mi.ask(command)
        stop, reply = self._fault
        with suppress(CommandFailed):
            stop = replace(stop, fault_address=int(dict(words(await reply.line()))["value"]))
        self._fault = None
        return stop

    def resume(self, trap_for: int | None = None) -> None:
        self._prepare_to_run(one_thread=False)
        if trap_for in self._numbers:
            self._mi.tell(f"-thread-select {self._numbers[trap_for]}")
            self._mi.tell(_console("signal SIGTRAP"))
        else:
            self._mi.tell("-exec-continue")

    def step(self, thread: int) -> None:
        self._read_libraries()
        self._prepare_to_run(one_thread=False)
        self._mi.tell(f"-exec-step-instruction {self._select(thread)} --frame 0")

    def resume_only(self, thread: int) -> None:
        self._prepare_to_run(one_thread=True)
        self._mi.tell(f"-exec-continue {self._select(thread)}")

    def stop_at_faults(self) -> None:
        self._mi.tell(_console(f"handle {' '.join(fault.name for fault in rules.FAULTS)} stop print pass"))

    def interrupt(self) -> None:
        # Not gdb's SIGINT, which the program may block, or may be sent by someone else and must then get.
        if not self._ended:
            with suppress(ProcessLookupError):
                os.kill(self._pid, signal.SIGSTOP)

    def stop_at_libraries(self, enabled: bool) -> None:
        self._mi.tell(f"-gdb-set stop-on-solib-events {int(enabled)}")

    async def add_hook(self, address: int, *, enabled: bool = True) -> None:
        reply = self._mi.ask(f"-break-insert {'' if enabled else '-d '}*{address:#x}")
        self._hooks[address] = int((await reply.get())["bkpt"]["number"])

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
        frame = f"{self._select(thread)} --frame {level}"
        # After each write gdb would search the whole stack for the frame that there was before.
        self._mi.tell(f"-gdb-set backtrace limit {level + 1}")
        for name, value in values.items():
            self._mi.tell(f"-data-evaluate-expression {frame} ${name}={value:#x}")
        self._mi.tell("-gdb-set backtrace limit unlimited")

    async def backtrace(self, thread: int, limit: int) -> list[NativeFrame]:
        self._read_libraries()
        reply = self._mi.ask(f"-stack-list-frames {self._select(thread)} --no-frame-filters 0 {limit - 1}")
        return list(map(_native_frame, frame_records(await reply.line())))

    async def add_spot(self, spot: SourceSpot | FunctionSpot | AddressSpot) -> Placed:
        if not self._follows_libraries and not isinstance(spot, AddressSpot):
            self._follows_libraries = True
            self._mi.tell("-gdb-set auto-solib-add on")
        self._read_libraries()
        return await self.leftovers.add(spot, self._spots.add)

    async def add_watch(self, address: int, size: int) -> int:
        return await self._spots.watch(address, size)

    def remove_spot(self, spot: int) -> None:
        self._spots.remove(spot)
        self.leftovers.note_removal(spot)

    async def variables(self, thread: int, level: int) -> list[NativeVariable]:
        self._prepare_to_show()
        return await self._values.variables(f"{self._select(thread)} --frame {level}")

    async def children(self, variable: NativeVariable, start: int, count: int) -> list[NativeVariable]:
        self._prepare_to_show()
        return await self._values.children(variable, start, count)

    async def evaluate(self, thread: int, level: int, text: str, *, passive: bool) -> NativeVariable:
        self._prepare_to_show()
        return await self._values.evaluate(f"{self._select(thread)} --frame {level}", text, passive=passive)

    async def disassemble(self, start: int, end: int) -> list[Instruction]:
        self._prepare_to_show()
        (groups,) = await self._listings([start, end])
        # gdb gives lines only if the first instruction has one, so later functions are asked for again.
        if later := [int(one["address"], 16) for one in groups[1:] if one.get("offset") == "0"]:
            groups = [one for one in groups if int(one["address"], 16) < later[0]]
            groups += chain.from_iterable(await self._listings([*later, end]))
        return [
            Instruction(
                int(one["address"], 16),
                bytes.fromhex(one["opcodes"]),
                " ".join(one["inst"].split()),
                one.get("func-name"),
                group.get("fullname"),
                line_of(group),
            )
            for group in groups
            for one in group.get("line_asm_insn", [group])
        ]

    def add_symbols(self, path: str) -> None:
        self._mi.tell(_console(f"add-symbol-file -- {_file_argument(path)}"))

    def remove_symbols(self, path: str, address: int) -> None:
        self._mi.tell(_console(f"remove-symbol-file -a {address:#x}"))

    async def _listings(self, bounds: Sequence[int]) -> list[list[Payload]]:
        commands = (f"-data-disassemble -s {start:#x} -e {end:#x} -- 5" for start, end in pairwise(bounds))
        return [(await reply.get())["asm_insns"] for reply in list(map(self._mi.ask, commands))]

    def _read_libraries(self) -> None:
        if self._new_libraries:
            self._new_libraries = False
            self._mi.ask(_console("sharedlibrary"))

    def _prepare_to_show(self) -> None:
        self._read_libraries()
        # gdb caches stacks and code until the process runs, and we write to memory without it.
        self._mi.ask(_console("maintenance flush dcache"))

    def _prepare_to_run(self, *, one_thread: bool) -> None:
        self._values.forget()
        self._spots.before_running()
        if one_thread != self._one_thread:
            self._one_thread = one_thread
            self._mi.tell(f"-gdb-set scheduler-locking {'on' if one_thread else 'off'}")

    def _select(self, thread: int) -> str:
        if thread not in self._numbers:
            raise DebugError("The thread has ended.")
        return f"--thread {self._numbers[thread]}"

    def _on_line(self, line: str) -> None:
        if line.startswith("*stopped") or (self._step_is_aborted and line.startswith("(gdb)")):
            self._step_is_aborted = False
            self._report.send_nowait(self._stop(line))
        elif line.startswith("=thread-created"):
            self._newest = parse(line)[1]["id"]
            if self._pid and not self._numbers:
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
        elif line.startswith("=breakpoint-modified"):
            if bound := self._spots.modified(line):
                self._report.send_nowait(bound)
        elif line.startswith('~"Command aborted, thread exited'):
            # The process stands still, but only the next prompt may say so.
            self._step_is_aborted = True
        elif match := _CORE_SIGNAL.match(line):
            self._core_signal = _signal_number(match[1])

    def _add_thread(self, thread: int) -> None:
        if thread not in self._numbers:
            self._numbers[thread] = self._newest
            self._threads[self._newest] = thread
            self._report.send_nowait(ThreadCreated(thread))

    def _stop(self, line: str) -> BackendEvent:
        record = dict(words(line))
        reason, name = record.get("reason", ""), record.get("signal-name", "")
        if reason.startswith("exited"):
            self._ended = True
            self._mi.fail(Disconnected())
            return Exited(128 + _signal_number(name) if name else int(record.get("exit-code", "0"), 8))
        if "thread-id" not in record and self._threads:
            # The thread that was to run has ended, and gdb goes on only from a live one.
            record["thread-id"] = next(iter(self._threads))
            self._mi.ask(f"-thread-select {record['thread-id']}")
        thread = self._threads.get(record.get("thread-id", ""), self._pid)
        address = int(record.get("addr", "0"), 16)
        hits = self._spots.take_hits()
        spots = self._spots.of_stop(address if "bkptno" in record else None, hits)
        if self._hooks.get(address) in hits:
            return Stopped(thread, address, Cause.HOOK, spots)
        if spots:
            return Stopped(thread, address, Cause.SPOT, spots)
        if (number := _signal_number(name)) in rules.FAULTS:
            return Stopped(thread, address, Cause.FAULT, signal=number)
        if number == signal.SIGTRAP:
            return Stopped(thread, address, Cause.TRAP)
        return Stopped(thread, address, Cause.STEP if reason == "end-stepping-range" else Cause.OTHER)
