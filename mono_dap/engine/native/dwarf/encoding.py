"""DWARF's numbers, strings, expressions and debugging information entries, under the standard's names."""

from collections.abc import Callable, Iterable
from functools import lru_cache
from operator import call
from struct import Struct
from typing import Any

Range = tuple[int, int]
"""Addresses, from the first up to the second."""

VERSION = 4
U16, U32, U64 = (Struct(f"<{code}").pack for code in "HIQ")
END_OF_CHILDREN = b"\0"
UNIT_HEADER_SIZE = 11

OP_DEREF, OP_MINUS, OP_PLUS_UCONST = b"\x06", b"\x1c", b"\x23"
OP_DEREF_SIZE, OP_PUSH_OBJECT_ADDRESS = b"\x94", b"\x97"
OP_LIT0, OP_REG0, OP_BREG0 = 0x30, 0x50, 0x70

_PAIR = Struct("<QQ").pack


@lru_cache(maxsize=4096)
def uleb(value: int) -> bytes:
    encoded = bytearray()
    while value > 0x7F:
        encoded.append(value & 0x7F | 0x80)
        value >>= 7
    encoded.append(value)
    return bytes(encoded)


@lru_cache(maxsize=4096)
def sleb(value: int) -> bytes:
    encoded = bytearray()
    while not -0x40 <= value < 0x40:
        encoded.append(value & 0x7F | 0x80)
        value >>= 7
    encoded.append(value & 0x7F)
    return bytes(encoded)


def string(text: str) -> bytes:
    return text.replace("\0", "").encode(errors="replace") + b"\0"


def with_length(content: bytes) -> bytes:
    return U32(len(content)) + content


def unit(entries: bytes) -> bytes:
    """A unit of .debug_info. All units share one table of abbreviations."""
    return with_length(U16(VERSION) + U32(0) + b"\x08" + entries + END_OF_CHILDREN)


def range_list(ranges: Iterable[Range], suffix: bytes = b"") -> bytes:
    return b"".join([_PAIR(start, end) + suffix for start, end in ranges]) + _PAIR(0, 0)


def location_list(ranges: Iterable[Range], expression: bytes) -> bytes:
    return range_list(ranges, U16(len(expression)) + expression)


_TAGS = {
    "array_type": 0x01,
    "enumeration_type": 0x04,
    "formal_parameter": 0x05,
    "lexical_block": 0x0B,
    "member": 0x0D,
    "pointer_type": 0x0F,
    "reference_type": 0x10,
    "compile_unit": 0x11,
    "structure_type": 0x13,
    "subrange_type": 0x21,
    "base_type": 0x24,
    "enumerator": 0x28,
    "subprogram": 0x2E,
    "variable": 0x34,
}
_ATTRIBUTES = {
    "location": 0x02,
    "name": 0x03,
    "byte_size": 0x0B,
    "stmt_list": 0x10,
    "low_pc": 0x11,
    "high_pc": 0x12,
    "language": 0x13,
    "const_value": 0x1C,
    "producer": 0x25,
    "artificial": 0x34,
    "count": 0x37,
    "data_member_location": 0x38,
    "decl_line": 0x3B,
    "declaration": 0x3C,
    "encoding": 0x3E,
    "external": 0x3F,
    "type": 0x49,
    "ranges": 0x55,
    "linkage_name": 0x6E,
}
_FORMS: dict[str, tuple[int, Callable[[Any], bytes]]] = {
    "addr": (0x01, U64),
    "data4": (0x06, U32),
    "string": (0x08, string),
    "flag": (0x0C, uleb),
    "sdata": (0x0D, sleb),
    "udata": (0x0F, uleb),
    "ref_addr": (0x10, U32),
    "sec_offset": (0x17, U32),
    "exprloc": (0x18, lambda expression: uleb(len(expression)) + expression),
}


class Entry:
    """One shape of entry. Called with a value for each attribute, in order, it gives the entry's bytes."""

    def __init__(self, code: int, tag: str, has_children: bool, forms: dict[str, str]) -> None:
        self._code = uleb(code)
        self._encoders = [_FORMS[form][1] for form in forms.values()]
        pairs = (bytes((_ATTRIBUTES[name], _FORMS[form][0])) for name, form in forms.items())
        self.abbreviation = self._code + bytes((_TAGS[tag], has_children)) + b"".join(pairs) + b"\0\0"

    def __call__(self, *values: object) -> bytes:
        return self._code + b"".join(map(call, self._encoders, values, strict=True))


_ENTRIES: list[Entry] = []


def _entry(tag: str, has_children: bool = False, /, **forms: str) -> Entry:
    _ENTRIES.append(Entry(len(_ENTRIES) + 1, tag, has_children, forms))
    return _ENTRIES[-1]


def _parent(tag: str, **forms: str) -> Entry:
    return _entry(tag, True, **forms)


_UNIT = {"name": "string", "producer": "string", "language": "udata"}
_TYPED = {"name": "string", "type": "ref_addr"}
_CODE = {"name": "string", "linkage_name": "string", "external": "flag", "low_pc": "addr", "high_pc": "data4"}

TYPES_UNIT = _parent("compile_unit", **_UNIT)
CODE_UNIT = _parent("compile_unit", **_UNIT, low_pc="addr", ranges="sec_offset", stmt_list="sec_offset")
BASE_TYPE = _entry("base_type", name="string", byte_size="udata", encoding="udata")
POINTER = _entry("pointer_type", byte_size="udata", type="ref_addr")
VOID_POINTER = _entry("pointer_type", byte_size="udata")
REFERENCE = _entry("reference_type", byte_size="udata", type="ref_addr")
ENUM = _parent("enumeration_type", **_TYPED, byte_size="udata")
SIGNED_ENUMERATOR = _entry("enumerator", name="string", const_value="sdata")
UNSIGNED_ENUMERATOR = _entry("enumerator", name="string", const_value="udata")
STRUCT = _parent("structure_type", name="string", byte_size="udata")
INCOMPLETE = _entry("structure_type", name="string", declaration="flag")
MEMBER = _entry("member", **_TYPED, data_member_location="udata")
ARRAY = _parent("array_type", type="ref_addr")
DIMENSION = _entry("subrange_type", type="ref_addr", count="exprloc")
PROCEDURE = _parent("subprogram", **_CODE, decl_line="udata")
FUNCTION = _parent("subprogram", **_CODE, decl_line="udata", type="ref_addr")
PARAMETER = _entry("formal_parameter", **_TYPED, artificial="flag", location="sec_offset")
LOST_PARAMETER = _entry("formal_parameter", **_TYPED, artificial="flag")
BLOCK = _parent("lexical_block", ranges="sec_offset")
VARIABLE = _entry("variable", **_TYPED, location="exprloc")
LOST_VARIABLE = _entry("variable", **_TYPED)


def abbreviations() -> bytes:
    """The content of .debug_abbrev."""
    return b"".join(entry.abbreviation for entry in _ENTRIES) + b"\0"
