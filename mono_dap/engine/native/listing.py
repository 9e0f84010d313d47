"""Disassembly, as the code would be without our traps."""

from contextlib import suppress

from msgspec.structs import replace

from mono_dap.engine.errors import DebugError
from mono_dap.engine.machine import Instruction
from mono_dap.engine.native.backend.interface import Backend, DebuggerGone
from mono_dap.engine.native.runtime import amd64
from mono_dap.engine.native.runtime.bodies import Body
from mono_dap.engine.native.runtime.memory import BadMemory, Memory
from mono_dap.engine.native.runtime.reader import Reader
from mono_dap.engine.native.stacks import Stacks
from mono_dap.engine.native.traps import Traps

_PAGE = 4096
_TYPICAL_LENGTH = 5
_RUN_UP = 64
"""Decoding that starts inside an instruction falls into step well within this many bytes."""


def readable(memory: Memory, address: int, size: int) -> bytes:
    """As many of the bytes as can be read, from the first on."""
    data = bytearray()
    with suppress(BadMemory):
        while len(data) < size:
            position = address + len(data)
            data += memory.read(position, min(size - len(data), _PAGE - position % _PAGE))
    return bytes(data)


def _anchor(body: Body, address: int) -> int:
    """The last place, up to an address, where an instruction is known to begin."""
    anchors = (body.start + point.native_offset for point in body.points)
    return max((anchor for anchor in anchors if anchor <= address), default=body.start)


def follows_system_call(memory: Memory, address: int) -> bool:
    """No breakpoint may be there: in passing it, a debugger loses the restart of a waiting thread's call."""
    size = len(amd64.SYSCALL)
    return readable(memory, max(address - size, 0), size) == amd64.SYSCALL


class Listing:
    def __init__(self, backend: Backend, reader: Reader, stacks: Stacks, traps: Traps) -> None:
        self._backend = backend
        self._reader = reader
        self._stacks = stacks
        self._traps = traps

    async def around(self, address: int, skip: int, count: int) -> list[Instruction | None]:
        before, after = max(-skip, 0), max(skip + count, 0)
        earlier, later = await self._before(address, before), await self._from(address, after)
        rows = [*[None] * (before - len(earlier)), *earlier, *later, *[None] * (after - len(later))]
        return rows[max(skip, 0) :][:count]

    async def breakable(self, address: int, *, plants: bool) -> int:
        """The code of a sequence point does nothing, and a breakpoint in it goes where it never changes.

        Our traps spare only its first byte, and Mono's agent all but its first instruction.
        """
        body = self._reader.code.find(address)
        if body is None:
            return address
        if site := body.site_around(address):
            return site.start if plants else site.second
        # A throwing frame's address is inside its call, which a breakpoint there would corrupt.
        run = await self._decode(_anchor(body, address), address + amd64.MAX_INSTRUCTION)
        return max((each.address for each in run if each.address <= address), default=address)

    async def _from(self, address: int, count: int) -> list[Instruction]:
        find = self._reader.code.find
        found: list[Instruction] = []
        while len(found) < count:
            body, end = find(address), address + _TYPICAL_LENGTH * (count - len(found))
            run = await self._decode(address, min(end, body.start + body.size) if body else end)
            if not run:
                break
            for instruction in run:
                # What lies between methods is not code, and must not put the next one out of step.
                address = instruction.address + len(instruction.code)
                if body is None and (following := find(address - 1)):
                    address = following.start
                    break
                found.append(self._annotated(instruction, body))
        return found[:count]

    async def _before(self, address: int, count: int) -> list[Instruction]:
        found: list[Instruction] = []
        while len(found) < count and (run := await self._ending_at(address, count - len(found))):
            found[:0] = run
            address = run[0].address
        return found[-count:]

    async def _ending_at(self, end: int, count: int) -> list[Instruction]:
        find = self._reader.code.find
        goal = end - _TYPICAL_LENGTH * count
        if body := find(end - 1):
            start = _anchor(body, goal)
            return [self._annotated(instruction, body) for instruction in await self._decode(start, end)]
        floor = end
        while floor > goal - _RUN_UP and not find(floor - 1):
            if (floor == end or floor % _PAGE == 0) and not readable(self._reader.memory, floor - 1, 1):
                break
            floor -= 1
        for start in range(floor, min(floor + amd64.MAX_INSTRUCTION, end)):
            run = await self._decode(start, end)
            if run and run[-1].address + len(run[-1].code) == end:
                return [one for one in run if one.address >= goal] or run[-1:]
        return [Instruction(end - 1, self._reader.memory.read(end - 1, 1), "(bad)")] if floor < end else []

    async def _decode(self, start: int, end: int) -> list[Instruction]:
        """A debugger gives nothing if the last instruction runs into unreadable memory."""
        limit = start + len(readable(self._reader.memory, start, end - start))
        for stop in (limit, limit - amd64.MAX_INSTRUCTION):
            try:
                if stop > start:
                    return await self._backend.disassemble(start, stop)
            except DebuggerGone:
                raise
            except DebugError:
                continue
        return []

    def _annotated(self, instruction: Instruction, body: Body | None) -> Instruction:
        if body is None:
            return instruction
        if original := self._traps.original(instruction.address):
            instruction = replace(instruction, code=original[0], text=original[1])
        method = self._stacks.method(body)
        il_offset = body.position(instruction.address)[0] if method else None
        return replace(instruction, symbol=body.name, method=method, il_offset=il_offset)
