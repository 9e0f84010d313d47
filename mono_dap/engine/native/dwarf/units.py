"""Lays subprograms out in the debug sections."""

from collections.abc import Sequence

from mono_dap import __version__
from mono_dap.engine.native.dwarf import encoding as dw
from mono_dap.engine.native.dwarf.lines import LineProgram
from mono_dap.engine.native.dwarf.subprograms import Subprogram

# gdb takes the end of a prologue from the line table only if the producer's name begins like this.
# Otherwise it looks for C's usual instructions, and would stop before the arguments are in place.
_PRODUCER = f"clang compatible: mono-dap {__version__}"
_C_PLUS_PLUS = 0x04
"""The nearest language that debuggers know: it has `this`, references and UTF-16 text."""
_UNIT_SIZE = 500
"""A debugger reads a whole unit to learn of one function in it."""

TYPES_ENTRY = dw.TYPES_UNIT("<types>", _PRODUCER, _C_PLUS_PLUS)


class Sections:
    def __init__(self, types_unit: bytes) -> None:
        self._info = bytearray(types_unit)
        self._lines = bytearray()
        self._ranges = bytearray()
        self._locations = bytearray()

    def add(self, name: str, subprograms: Sequence[Subprogram]) -> None:
        """The methods of one source file or assembly."""
        for first in range(0, len(subprograms), _UNIT_SIZE):
            members, lines = subprograms[first : first + _UNIT_SIZE], LineProgram()
            ranges = self._range_list([(each.start, each.start + each.size) for each in members])
            entries = bytearray(dw.CODE_UNIT(name, _PRODUCER, _C_PLUS_PLUS, 0, ranges, len(self._lines)))
            for subprogram in members:
                entries += self._subprogram(subprogram, lines)
            self._info += dw.unit(bytes(entries))
            self._lines += lines.finish()

    def finish(self) -> dict[str, bytes]:
        sections = {
            ".debug_abbrev": dw.abbreviations(),
            ".debug_info": bytes(self._info),
            ".debug_line": bytes(self._lines),
            ".debug_ranges": bytes(self._ranges),
            ".debug_loc": bytes(self._locations),
        }
        return {name: content for name, content in sections.items() if content}

    def _range_list(self, ranges: list[dw.Range]) -> int:
        offset = len(self._ranges)
        self._ranges += dw.range_list(ranges)
        return offset

    def _subprogram(self, code: Subprogram, lines: LineProgram) -> bytes:
        if code.rows:
            lines.add(code.start, code.start + code.size, code.rows)
        # Without a linkage name, gdb appends the parameters' types, spelled as in C++.
        head = (code.name, code.name, True, code.start, code.size, code.rows[0].line if code.rows else 0)
        entries = dw.PROCEDURE(*head) if code.result is None else dw.FUNCTION(*head, code.result)
        for index, parameter in enumerate(code.parameters):
            common = (parameter.name, parameter.type, code.has_this and not index)
            if parameter.location and code.set_up:
                entries += dw.PARAMETER(*common, len(self._locations))
                self._locations += dw.location_list(code.set_up, parameter.location)
            else:
                entries += dw.LOST_PARAMETER(*common)
        depth = 0
        for block in code.blocks:
            entries += dw.END_OF_CHILDREN * (depth - block.depth) + dw.BLOCK(self._range_list(block.ranges))
            depth = block.depth + 1
            for local in block.variables:
                if local.location:
                    entries += dw.VARIABLE(local.name, local.type, local.location)
                else:
                    entries += dw.LOST_VARIABLE(local.name, local.type)
        return entries + dw.END_OF_CHILDREN * (depth + 1)
