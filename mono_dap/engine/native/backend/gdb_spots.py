"""gdb's breakpoints and watchpoints on behalf of the user. Their ids are gdb's numbers."""

import re

from mono_dap.engine.errors import DebugError
from mono_dap.engine.events import SpotBound
from mono_dap.engine.machine import AddressSpot, FunctionSpot, Placed, SourceSpot
from mono_dap.engine.native.backend import rules
from mono_dap.engine.native.backend.mi import CommandFailed, Connection, Payload, parse, quote, words

INTEGER_TYPES = {1: "unsigned char", 2: "unsigned short", 4: "unsigned int", 8: "unsigned long"}

_HITS = re.compile(r'bkpt=\{number="(\d+)".*,times="(\d+)"')


class Spots:
    def __init__(self, mi: Connection) -> None:
        self._mi = mi
        self._addresses: dict[int, set[int]] = {}
        self._watches: dict[int, int] = {}
        """How many debug registers each takes."""
        self._runs = 0
        self._hit_counts: dict[int, int] = {}
        self._hits: set[int] = set()

    async def add(self, spot: SourceSpot | FunctionSpot | AddressSpot) -> Placed:
        match spot:
            case SourceSpot(path, line):
                where = f"-f --source {quote(path)} --line {line}"
            case FunctionSpot(name):
                where = f"-f --function {quote(name)}"
            case AddressSpot(address):
                # gdb keeps a breakpoint that it could not insert, and then refuses to run.
                try:
                    memory = await self._mi.ask(f"-data-read-memory-bytes {address:#x} 1").line()
                except CommandFailed:
                    raise DebugError(f"There is no code at {address:#x}.") from None
                # As libraries come and go, gdb works the place out again and turns the breakpoint off if
                # that fails. It would otherwise write to whatever lies there once the code is unloaded.
                is_same = f"*(unsigned char*){address:#x}==0x{dict(words(memory))['contents']}"
                where = f'"*{address:#x}+0/({is_same})"'
        return self._note((await self._mi.ask(f"-break-insert {where}").get())["bkpt"])

    async def watch(self, address: int, size: int) -> int:
        pieces = rules.watch_pieces(address, size, self._watches.values())
        reads = "".join(f",(long)*({INTEGER_TYPES[width]}*){start:#x}" for start, width in pieces)
        self._count_run()
        reply = await self._mi.ask(f'-break-watch "{{$runs{reads}}}"').get()
        number = int(reply["wpt"]["number"])
        self._watches[number] = len(pieces)
        return number

    def before_running(self) -> None:
        if self._watches:
            self._count_run()

    def remove(self, spot: int) -> None:
        self._addresses.pop(spot, None)
        self._watches.pop(spot, None)
        self._hit_counts.pop(spot, None)
        self._mi.tell(f"-break-delete {spot}")

    def take_hits(self) -> set[int]:
        """All that were hit since the last stop, hooks too. A stop's record names none after a breakpoint."""
        hits, self._hits = self._hits, set()
        return hits

    def of_stop(self, address: int | None, hits: set[int]) -> tuple[int, ...]:
        """Those in code go by address: gdb counts a hit, and goes on, as it resolves an indirect function."""
        in_code = (spot for spot, places in self._addresses.items() if address in places)
        return (*in_code, *(watch for watch in self._watches if watch in hits))

    def modified(self, line: str) -> SpotBound | None:
        if not (match := _HITS.search(line)):
            return None
        number, count = int(match[1]), int(match[2])
        if count > self._hit_counts.get(number, 0):
            self._hit_counts[number] = count
            self._hits.add(number)
        elif (before := self._addresses.get(number)) is not None:
            placed = self._note(parse(line)[1]["bkpt"])
            if placed.is_bound and not before:
                return SpotBound(placed.id, placed.path, placed.line)
        return None

    def _count_run(self) -> None:
        """gdb reports only a write that changes the watched expression, so this is part of each one."""
        self._runs += 1
        self._mi.tell(f"-data-evaluate-expression $runs={self._runs}L")

    def _note(self, record: Payload) -> Placed:
        number = int(record["number"])
        places = [p for p in record.get("locations", [record]) if p.get("addr", "").startswith("0x")]
        self._addresses[number] = {int(place["addr"], 16) for place in places}
        first = places[0] if places else {}
        return Placed(number, bool(places), first.get("fullname"), line_of(first))


def line_of(record: Payload) -> int | None:
    return int(record.get("line", 0)) or None
