"""Mono's unwind data, as standard DWARF call frame programs."""

from contextlib import suppress
from functools import cached_property, lru_cache

from mono_dap.engine.native.runtime import amd64
from mono_dap.engine.native.runtime.bodies import Body
from mono_dap.engine.native.runtime.layout import UnwindTable
from mono_dap.engine.native.runtime.memory import BadMemory, Cursor
from mono_dap.engine.native.runtime.mono import Mono, UnknownRuntime
from mono_dap.engine.native.runtime.precompiled import PrecompiledBody

_ADVANCE, _OFFSET = 1, 2
_ADVANCE_4 = 0x04
_ADVANCE_WIDTHS = {0x02: 1, 0x03: 2, _ADVANCE_4: 4}
_OPERAND_COUNTS = {0x00: 0, 0x05: 2, 0x08: 1, 0x0A: 0, 0x0B: 0, 0x0C: 2, 0x0D: 1, 0x0E: 1, 0x11: 2}
_MIN_CAPACITY = 16
_MAX_PROGRAM = 4096


@lru_cache(maxsize=4096)
def standard_program(program: bytes, epilogue: int, address: int) -> bytes:
    """Replaces Mono's one opcode of its own, which lets methods of different lengths share a program."""
    cursor = Cursor(program, address)
    result = bytearray()
    location = 0
    while not cursor.at_end:
        start = cursor.position
        opcode = cursor.byte()
        if opcode == UnwindTable.TO_EPILOGUE:
            if not 0 <= epilogue - location < 1 << 32:
                break
            result += bytes([_ADVANCE_4]) + (epilogue - location).to_bytes(4, "little")
            location = epilogue
            continue
        if opcode >> 6 == _ADVANCE:
            location += opcode & 0x3F
        elif opcode in _ADVANCE_WIDTHS:
            location += int.from_bytes(cursor.take(_ADVANCE_WIDTHS[opcode]), "little")
        elif opcode >> 6 == _OFFSET or opcode in _OPERAND_COUNTS:
            for _ in range(_OPERAND_COUNTS.get(opcode, 1)):
                cursor.uleb()
        else:
            raise BadMemory(address)
        result += program[start : cursor.position]
    return bytes(result)


class UnwindPrograms:
    def __init__(self, mono: Mono) -> None:
        self._mono = mono
        self._memory = mono.memory

    def of(self, body: Body) -> bytes:
        if isinstance(body, PrecompiledBody):
            return standard_program(body.unwind_program, body.epilogue, body.start)
        _, length, entries = self._header(self._table)
        if body.unwind_index >= length:
            raise BadMemory(body.start)
        address = self._memory.pointer(entries + 8 * body.unwind_index)
        return standard_program(self._program(address), body.epilogue, address)

    @cached_property
    def _table(self) -> int:
        """The table is private to the runtime, so it is found by its shape."""
        for address, word in self._mono.private_globals():
            length, capacity = divmod(word, 1 << 32)
            if capacity >= _MIN_CAPACITY and capacity.bit_count() == 1 and 0 < length <= capacity:
                with suppress(BadMemory):
                    early = self._memory.pointers(self._header(address)[2], min(length, _MIN_CAPACITY))
                    if any(self._program(entry).startswith(amd64.UNWIND_AT_ENTRY) for entry in early):
                        return address
        raise UnknownRuntime("its unwind table cannot be found")

    def _header(self, address: int) -> tuple[int, ...]:
        return UnwindTable.HEADER.unpack(self._memory.read(address, UnwindTable.HEADER.size))

    def _program(self, address: int) -> bytes:
        size = self._memory.unsigned(address, 4)
        if size > _MAX_PROGRAM:
            raise BadMemory(address)
        return self._memory.read(address + 4, size)
