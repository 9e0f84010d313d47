"""One unit's line number program."""

from collections.abc import Iterable
from typing import NamedTuple

from mono_dap.engine.native.dwarf.encoding import U16, U64, VERSION, sleb, string, uleb, with_length

_LINE_BASE, _LINE_RANGE, _OPCODE_BASE = -1, 4, 13
_OPERAND_COUNTS = (0, 1, 1, 1, 1, 0, 0, 0, 1, 0, 0, 1)
# An instruction is one byte or more and one operation, and a row is a statement unless it says otherwise.
_PARAMETERS = bytes((1, 1, 1, _LINE_BASE & 0xFF, _LINE_RANGE, _OPCODE_BASE, *_OPERAND_COUNTS))
_COPY, _ADVANCE_PC, _ADVANCE_LINE, _SET_FILE = b"\x01", b"\x02", b"\x03", b"\x04"
_NEGATE_STMT, _SET_PROLOGUE_END = b"\x06", b"\x0a"
_SET_ADDRESS, _END_SEQUENCE = b"\x00\x09\x02", b"\x00\x01\x01"


class Row(NamedTuple):
    """The source of the code from `address` on. Line 0 is code that has no source."""

    address: int
    path: str
    line: int
    is_statement: bool = True
    ends_prologue: bool = False


class LineProgram:
    def __init__(self) -> None:
        self._files: dict[str, int] = {}
        self._code = bytearray()

    def add(self, start: int, end: int, rows: Iterable[Row]) -> None:
        """The rows of one function, in the order of their addresses."""
        code = self._code
        code += _SET_ADDRESS + U64(start)
        address, file, line, is_statement = start, 1, 1, True
        for row in rows:
            if (number := self._files.setdefault(row.path, len(self._files) + 1)) != file:
                code += _SET_FILE + uleb(number)
            if row.is_statement != is_statement:
                code += _NEGATE_STMT
            if row.ends_prologue:
                code += _SET_PROLOGUE_END
            step, distance = row.line - line, row.address - address
            special = _OPCODE_BASE + step - _LINE_BASE + _LINE_RANGE * distance
            if 0 <= step - _LINE_BASE < _LINE_RANGE and special <= 0xFF:
                code.append(special)
            else:
                code += _ADVANCE_PC + uleb(distance) + _ADVANCE_LINE + sleb(step) + _COPY
            address, file, line, is_statement = row.address, number, row.line, row.is_statement
        code += _ADVANCE_PC + uleb(end - address) + _END_SEQUENCE

    def finish(self) -> bytes:
        # A file's directory, time and size are left at zero. An empty name would end the list.
        files = b"".join(string(path.strip("\0") or "?") + bytes(3) for path in self._files)
        return with_length(U16(VERSION) + with_length(_PARAMETERS + b"\0" + files + b"\0") + self._code)
