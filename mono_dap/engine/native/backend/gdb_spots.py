"""gdb's breakpoints and watchpoints on behalf of the user. Their ids are gdb's numbers."""

import re

from mono_dap.engine.errors import DebugError
from mono_dap.engine.events import SpotBound
from mono_dap.engine.machine import AddressSpot, FunctionSpot, Placed, SourceSpot
from mono_dap.engine.native.backend import rules
from mono_dap.engine.native.backend.mi import CommandFailed, Connection, Payload, parse, quote

INTEGER_TYPES = {1: "unsigned char", 2: "unsigned short", 4: "unsigned int", 8: "unsigned long"}

_NUMBER = re.compile(r'bkpt=\{number="(\d+)"')
_WATCH = re.compile(r'wpt=\{number="(\d+)"')


class Spots:
    def __init__(self, mi: Connection) -> None:
        self._mi = mi
        self._addresses: dict[int, set[int]] = {}
        self._watches: dict[int, int] = {}
        """How many debug registers each takes."""
        self._runs = 0

    async def add(self, spot: SourceSpot | FunctionSpot | AddressSpot) -> Placed:
        match spot:
            case SourceSpot(path, line):
                where = f"-f --source {quote(path)} --line {line}"
            case FunctionSpot(name):
                where = f"-f --function {quote(name)}"
            case AddressSpot(address):
                # gdb keeps a breakpoint that it could not insert, and then refuses to run.
                try:
                    await self._mi.ask(f"-data-read-memory-bytes {address:#x} 1").line()
                except CommandFailed:
                    raise DebugError(f"There is no code at {address:#x}.") from None
                where = f"*{address:#x}"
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
        self._mi.tell(f"-break-delete {spot}")

    def hit(self, line: str, address: int | None) -> tuple[int, ...]:
        """Those of a stop. gdb names only one of the breakpoints at an address."""
        watches = sorted(set(map(int, _WATCH.findall(line)))) if self._watches else ()
        return (*(spot for spot, places in self._addresses.items() if address in places), *watches)

    def modified(self, line: str) -> SpotBound | None:
        match = _NUMBER.search(line)
        if not match or (before := self._addresses.get(int(match[1]))) is None:
            return None
        placed = self._note(parse(line)[1]["bkpt"])
        return SpotBound(placed.id, placed.path, placed.line) if placed.is_bound and not before else None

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
