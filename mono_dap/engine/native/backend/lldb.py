"""The backend on lldb, through the server of `inside_lldb`."""

import math
import os
import re
import signal
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

import msgspec
import trio

from mono_dap.engine.errors import DebugError, Disconnected
from mono_dap.engine.events import SpotBound
from mono_dap.engine.machine import AddressSpot, FunctionSpot, Instruction, NativeVariable, Placed, SourceSpot
from mono_dap.engine.native.backend import rules
from mono_dap.engine.native.backend.conversation import Conversation, Failure, Pending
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
from mono_dap.engine.process import Child

_HERE = os.fsencode(os.path.dirname(os.path.abspath(__file__))).hex()
_SERVE = (
    f"script import os, sys; sys.path.append(os.fsdecode(bytes.fromhex('{_HERE}')));"
    " import inside_lldb.server; inside_lldb.server.main()"
)
_REPLY = re.compile(r'\["reply", (\d+)')


class Lldb(Conversation):
    OPTIONS = ("--no-lldbinit", "--batch", "--one-line", _SERVE)

    def __init__(self, child: Child) -> None:
        super().__init__(child, "lldb")
        self._report, self._events = trio.open_memory_channel[BackendEvent | DebugError](math.inf)
        self._pid = 0
        self.leftovers = Leftovers()
        self._ended = False
        self._threads: dict[int, None] = {}
        self._watches: dict[int, int] = {}
        """How many debug registers each takes."""

    async def follow(self) -> None:
        self._report.send_nowait(await self.run())

    @property
    def threads(self) -> Sequence[int]:
        return list(self._threads)

    async def attach(self, pid: int) -> None:
        self._pid = self.leftovers.pid = pid
        with trio.move_on_after(rules.ATTACH_SECONDS):
            try:
                await self._ask("attach", pid)
            except Failure as error:
                raise rules.cannot_attach("lldb", error.reason) from None
            return
        raise rules.no_answer("lldb")

    async def open_core(self, executable: str, core: str) -> None:
        self._ended = True
        try:
            await self._ask("open_core", os.path.abspath(executable), os.path.abspath(core))
        except Failure as error:
            raise DebugError(f"lldb cannot open the core file {core}: {error.reason}.") from None

    async def detach(self) -> None:
        self._ended = True
        await self._ask("detach")

    async def next_event(self) -> BackendEvent:
        event = await self._events.receive()
        if isinstance(event, DebugError):
            raise event
        self.leftovers.note_event(event)
        return event

    def resume(self, trap_for: int | None = None) -> None:
        self._tell("resume", trap_for)

    def step(self, thread: int) -> None:
        self._tell("step", thread)

    def resume_only(self, thread: int) -> None:
        self._tell("resume_only", thread)

    def stop_at_faults(self) -> None:
        self._tell("stop_at_faults", rules.FAULTS)

    def interrupt(self) -> None:
        if not self._ended:
            with suppress(ProcessLookupError):
                os.kill(self._pid, signal.SIGSTOP)

    def stop_at_libraries(self, enabled: bool) -> None:
        self._tell("stop_at_libraries", enabled)

    async def add_hook(self, address: int, *, enabled: bool = True) -> None:
        await self._ask("add_hook", address, enabled)

    def set_hook(self, address: int, condition: Sequence[Match] | None) -> None:
        self._tell("set_hook", address, condition)

    async def registers(
        self, thread: int, levels: Sequence[int], names: Sequence[str]
    ) -> list[Mapping[str, int]]:
        return list(await self._ask("registers", thread, list(levels), list(names))) if levels else []

    def set_registers(self, thread: int, values: Mapping[str, int], level: int = 0) -> None:
        self._tell("set_registers", thread, dict(values), level)

    async def backtrace(self, thread: int, limit: int) -> list[NativeFrame]:
        return [NativeFrame(*row) for row in await self._ask("backtrace", thread, limit)]

    async def add_spot(self, spot: SourceSpot | FunctionSpot | AddressSpot) -> Placed:
        return await self.leftovers.add(spot, self._add_spot)

    async def _add_spot(self, spot: SourceSpot | FunctionSpot | AddressSpot) -> Placed:
        match spot:
            case SourceSpot(path, line):
                return Placed(*await self._ask("add_source_spot", path, line))
            case FunctionSpot(name):
                return Placed(*await self._ask("add_function_spot", name))
            case AddressSpot(address):
                return Placed(*await self._ask("add_address_spot", address))

    async def add_watch(self, address: int, size: int) -> int:
        pieces = rules.watch_pieces(address, size, self._watches.values())
        spot: int = await self._ask("add_watch", pieces)
        self._watches[spot] = len(pieces)
        return spot

    def remove_spot(self, spot: int) -> None:
        self._watches.pop(spot, None)
        self.leftovers.note_removal(spot)
        self._tell("remove_spot", spot)

    async def variables(self, thread: int, level: int) -> list[NativeVariable]:
        return [NativeVariable(*row) for row in await self._ask("variables", thread, level)]

    async def children(self, variable: NativeVariable, start: int, count: int) -> list[NativeVariable]:
        if not variable.children:
            return []
        return [NativeVariable(*row) for row in await self._ask("children", variable.handle, start, count)]

    async def evaluate(self, thread: int, level: int, text: str, *, passive: bool) -> NativeVariable:
        assigns = rules.check_expression(text, passive=passive)
        try:
            return NativeVariable(*await self._ask("evaluate", thread, level, text, assigns))
        except Failure as error:
            raise DebugError(f"{error.reason}.") from None

    async def disassemble(self, start: int, end: int) -> list[Instruction]:
        rows = await self._ask("disassemble", start, end)
        return [Instruction(address, bytes.fromhex(code), *rest) for address, code, *rest in rows]

    def add_symbols(self, path: str) -> None:
        self._tell("add_symbols", path)

    def remove_symbols(self, path: str, address: int) -> None:
        self._tell("remove_symbols", path)

    def _tell(self, name: str, *arguments: object, number: int = 0) -> None:
        self._write(msgspec.json.encode((number, name, arguments)))

    async def _ask(self, name: str, *arguments: object) -> Any:
        reply = Pending()
        if number := self._expect(reply):
            self._tell(name, *arguments, number=number)
        return msgspec.json.decode(await reply.line())[2]

    def _dispatch(self, line: str) -> None:
        if reply := _REPLY.match(line):
            if reply[1] in self._replies:
                self._replies.pop(reply[1]).settle(line)
        elif line.startswith('["'):  # Before the server starts, lldb echoes its command.
            self._on_message(msgspec.json.decode(line))

    def _on_message(self, message: list[Any]) -> None:
        report = self._report.send_nowait
        match message:
            case ["error", 0, reason]:
                raise Failure("lldb", reason)
            case ["error", number, reason] if str(number) in self._replies:
                self._replies.pop(str(number)).settle(Failure("lldb", reason))
            case ["stopped", thread, address, cause]:
                report(Stopped(thread, address, Cause(cause)))
            case ["stopped", thread, address, cause, spots, *fault]:
                report(Stopped(thread, address, Cause(cause), tuple(spots), *fault))
            case ["core", thread, address, number]:
                report(rules.core_stop(thread, address, number))
            case ["created", thread]:
                self._threads[thread] = None
                report(ThreadCreated(thread))
            case ["gone", thread]:
                del self._threads[thread]
                report(ThreadGone(thread))
            case ["bound", spot, path, line]:
                report(SpotBound(spot, path, line))
            case ["exited", code]:
                self._ended = True
                self.fail(Disconnected())
                report(Exited(code))
