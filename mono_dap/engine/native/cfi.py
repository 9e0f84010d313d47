"""DWARF call frame information, read from a process's memory one function at a time."""

from bisect import bisect_right
from collections.abc import Callable

from msgspec import Struct

from mono_dap.engine.native.runtime import amd64
from mono_dap.engine.native.runtime.memory import BadMemory, Cursor, Memory

Registers = dict[int, int]
"""By DWARF number."""

_USUAL_INDEX = b"\x01\x1b\x03\x3b"
"""Version 1, with 32-bit relative addresses: what every linker writes."""
_ADVANCE, _OFFSET, _RESTORE = 1, 2, 3
_ADVANCE_WIDTHS = {0x02: 1, 0x03: 2, 0x04: 4}
_POINTER_WIDTHS = {0x00: 8, 0x03: 4, 0x04: 8, 0x0B: 4, 0x0C: 8}
_BASE_REGISTERS, _DEREFERENCE = range(0x70, 0x90), 0x06


class Place(Struct, frozen=True):
    """A register's value, or with None the frame's address, plus an offset, and perhaps what is there."""

    register: int | None
    offset: int
    is_loaded: bool

    def value(self, registers: Registers, frame: int, load: Callable[[int], int]) -> int | None:
        base = frame if self.register is None else registers.get(self.register)
        if base is None:
            return None
        return load(base + self.offset) if self.is_loaded else base + self.offset


_LOST = Place(-1, 0, False)


class Rules(Struct, frozen=True):
    """How to get the caller's registers at one instruction."""

    frame: Place
    saved: dict[int, Place]
    is_signal_frame: bool = False

    @property
    def is_outermost(self) -> bool:
        return self.saved.get(amd64.DWARF_RETURN_ADDRESS) is _LOST

    def caller(self, registers: Registers, load: Callable[[int], int]) -> Registers | None:
        frame = self.frame.value(registers, 0, load)
        if frame is None or amd64.DWARF_RETURN_ADDRESS not in self.saved:
            return None
        found = {**registers, amd64.DWARF_STACK_POINTER: frame}
        for number, place in self.saved.items():
            if (value := place.value(registers, frame, load)) is None:
                found.pop(number, None)
            else:
                found[number] = value
        return found if amd64.DWARF_RETURN_ADDRESS in found and amd64.DWARF_STACK_POINTER in found else None


def run(program: bytes, offset: int, *, prelude: bytes = b"") -> tuple[Place, dict[int, Place]]:
    """The rules at an offset into a function. `prelude` is the part that many functions share."""
    frame, initial = run(prelude, 0) if prelude else (_LOST, {})
    saved, remembered = dict(initial), []
    cursor, location, factor = Cursor(program, 0), 0, amd64.DWARF_DATA_ALIGNMENT
    while location <= offset and not cursor.at_end:
        opcode = cursor.byte()
        kind, operand = divmod(opcode, 0x40)
        if kind == _ADVANCE:
            location += operand
        elif opcode in _ADVANCE_WIDTHS:
            location += int.from_bytes(cursor.take(_ADVANCE_WIDTHS[opcode]), "little")
        elif kind == _OFFSET or opcode in (0x05, 0x11):  # offset, offset_extended, offset_extended_sf
            number = operand if kind else cursor.uleb()
            saved[number] = Place(None, factor * (cursor.sleb() if opcode == 0x11 else cursor.uleb()), True)
        elif kind == _RESTORE or opcode in (0x06, 0x08):  # restore, restore_extended, same_value
            number = operand if kind else cursor.uleb()
            saved.pop(number, None)
            if opcode != 0x08 and number in initial:
                saved[number] = initial[number]
        elif opcode == 0x07:  # undefined
            saved[cursor.uleb()] = _LOST
        elif opcode == 0x09:  # register
            number = cursor.uleb()
            saved[number] = Place(cursor.uleb(), 0, False)
        elif opcode == 0x0A:  # remember_state
            remembered.append((frame, dict(saved)))
        elif opcode == 0x0B and remembered:  # restore_state
            frame, saved = remembered.pop()
        elif opcode in (0x0C, 0x0D, 0x0E):  # def_cfa, def_cfa_register, def_cfa_offset
            register = frame.register if opcode == 0x0E else cursor.uleb()
            frame = Place(register, frame.offset if opcode == 0x0D else cursor.uleb(), False)
        elif opcode == 0x0F:  # def_cfa_expression
            frame = _expression(cursor.take(cursor.uleb()))
        elif opcode == 0x10:  # expression
            number = cursor.uleb()
            place = _expression(cursor.take(cursor.uleb()))
            saved[number] = Place(-1 if place.is_loaded else place.register, place.offset, True)
        elif opcode == 0x2E:  # GNU_args_size
            cursor.uleb()
        elif opcode:
            return _LOST, {}
    return frame, saved


def _expression(code: bytes) -> Place:
    """Signal frames and realigned stacks need no more than a register, an offset and a load."""
    cursor = Cursor(code, 0)
    if (opcode := cursor.byte()) not in _BASE_REGISTERS:
        return _LOST
    offset, rest = cursor.sleb(), code[cursor.position :]
    is_simple = rest in (b"", bytes([_DEREFERENCE]))
    return Place(opcode - _BASE_REGISTERS.start, offset, bool(rest)) if is_simple else _LOST


class FrameIndex:
    """A mapped file's .eh_frame_hdr."""

    def __init__(self, memory: Memory, address: int) -> None:
        if memory.read(address, len(_USUAL_INDEX)) != _USUAL_INDEX:
            raise BadMemory(address)
        self._memory = memory
        self._address = address
        pairs = memoryview(memory.read(address + 12, 8 * memory.int32(address + 8))).cast("i")
        self._starts, self._entries = pairs[::2], pairs[1::2]

    def rules(self, address: int) -> Rules | None:
        position = bisect_right(self._starts, address - self._address) - 1
        if position < 0:
            return None
        offset = address - self._address - self._starts[position]
        entry = self._address + self._entries[position]
        shared, own = self._record(entry + 4 - self._memory.int32(entry + 4)), self._record(entry)
        shared.byte()
        augmentation = bytes(iter(shared.byte, 0))
        shared.uleb(), shared.sleb(), shared.uleb()
        if not augmentation.startswith(b"z"):
            return None
        # The form of addresses is the last thing that the augmentation's data tells.
        width = _POINTER_WIDTHS.get(int.from_bytes(shared.take(shared.uleb())[-1:]) & 0x0F, 0)
        own.take(width)
        if offset >= int.from_bytes(own.take(width), "little"):
            return None
        own.take(own.uleb())
        return Rules(*run(own.rest(), offset, prelude=shared.rest()), b"S" in augmentation)

    def _record(self, address: int) -> Cursor:
        """What follows an entry's length and id."""
        return Cursor(self._memory.read(address + 8, self._memory.int32(address) - 4), address)
