"""Writes an ELF file that describes code which is already in a process, at its absolute addresses."""

from collections.abc import Sequence

from construct import Const, Default, Int8ul, Int16ul, Int32ul, Int64ul, Padding, Struct
from msgspec import Struct as Record

_FILE_HEADER = Struct(
    Const(b"\x7fELF\x02\x01\x01"),  # 64 bits, little-endian, version 1
    Padding(9),
    "e_type" / Const(2, Int16ul),
    "e_machine" / Int16ul,
    "e_version" / Const(1, Int32ul),
    Padding(16),
    "e_shoff" / Int64ul,
    Padding(4),
    "e_ehsize" / Const(64, Int16ul),
    Padding(4),
    "e_shentsize" / Const(64, Int16ul),
    "e_shnum" / Int16ul,
    "e_shstrndx" / Int16ul,
)
_SECTION_HEADER = Struct(
    "sh_name" / Int32ul,
    "sh_type" / Int32ul,
    "sh_flags" / Default(Int64ul, 0),
    "sh_addr" / Default(Int64ul, 0),
    "sh_offset" / Int64ul,
    "sh_size" / Int64ul,
    "sh_link" / Default(Int32ul, 0),
    "sh_info" / Default(Int32ul, 0),
    "sh_addralign" / Const(1, Int64ul),
    "sh_entsize" / Default(Int64ul, 0),
)
_SYMBOL = Struct(
    "st_name" / Int32ul,
    "st_info" / Const(0x12, Int8ul),  # a global function
    Padding(1),
    "st_shndx" / Int16ul,
    "st_value" / Int64ul,
    "st_size" / Int64ul,
)
_CIE = Struct(
    "CIE_id" / Const(0, Int32ul),
    "version" / Const(1, Int8ul),
    "augmentation" / Const(b"zR\0"),
    "code_alignment_factor" / Const(1, Int8ul),
    "data_alignment_factor" / Int8ul,
    "return_address_register" / Int8ul,
    "augmentation_data" / Const(b"\x01\x00"),  # addresses are absolute
)
_FDE = Struct("CIE_pointer" / Int32ul, "initial_location" / Int64ul, "address_range" / Int64ul, Padding(1))

_PROGBITS, _SYMTAB, _STRTAB, _NOBITS = 1, 2, 3, 8
_ALLOCATED_CODE = 6

MAX_FUNCTIONS = 0xFE00
"""Each function has a section, so that files never overlap, and section numbers are 16 bits wide."""


class Machine(Record, frozen=True):
    elf_machine: int
    return_address_register: int
    data_alignment: int


class Function(Record, frozen=True):
    name: str
    address: int
    size: int
    unwind: bytes
    """A DWARF call frame program that starts from no rules at all."""


class _Strings:
    def __init__(self) -> None:
        self.data = bytearray(1)

    def add(self, text: str) -> int:
        offset = len(self.data)
        self.data += text.replace("\0", "").encode() + b"\0"
        return offset


class _Sections:
    def __init__(self) -> None:
        self.content = bytearray(_FILE_HEADER.sizeof())
        self.headers = [bytes(_SECTION_HEADER.sizeof())]

    def add(self, name: int, kind: int, data: bytes = b"", **fields: int) -> int:
        self.content += bytes(-len(self.content) % 8)
        fields = {
            "sh_name": name,
            "sh_type": kind,
            "sh_offset": len(self.content),
            "sh_size": len(data),
            **fields,
        }
        self.headers.append(_SECTION_HEADER.build(fields))
        self.content += data
        return len(self.headers) - 1


def write(machine: Machine, functions: Sequence[Function]) -> bytes:
    """A file with a symbol and an unwind entry for each function."""
    assert len(functions) <= MAX_FUNCTIONS
    strings, sections = _Strings(), _Sections()
    text, frames, symtab, strtab = map(strings.add, (".text", ".eh_frame", ".symtab", ".strtab"))
    symbols = bytearray(_SYMBOL.sizeof())
    for function in functions:
        address, size = function.address, function.size
        section = sections.add(text, _NOBITS, sh_flags=_ALLOCATED_CODE, sh_addr=address, sh_size=size)
        name = strings.add(function.name)
        symbols += _SYMBOL.build({"st_name": name, "st_shndx": section, "st_value": address, "st_size": size})
    sections.add(frames, _PROGBITS, _frame_table(machine, functions))
    names = sections.add(strtab, _STRTAB, bytes(strings.data))
    sections.add(symtab, _SYMTAB, bytes(symbols), sh_link=names, sh_info=1, sh_entsize=_SYMBOL.sizeof())
    header = _FILE_HEADER.build(
        {
            "e_machine": machine.elf_machine,
            "e_shoff": len(sections.content),
            "e_shnum": len(sections.headers),
            "e_shstrndx": names,
        }
    )
    return b"".join((header, sections.content[len(header) :], *sections.headers))


def _frame_table(machine: Machine, functions: Sequence[Function]) -> bytes:
    common = {
        "data_alignment_factor": machine.data_alignment & 0x7F,  # a one-byte signed LEB128
        "return_address_register": machine.return_address_register,
    }
    table = bytearray(_entry(_CIE.build(common)))
    for function in functions:
        fields = {
            "CIE_pointer": len(table) + 4,
            "initial_location": function.address,
            "address_range": function.size,
        }
        table += _entry(_FDE.build(fields) + function.unwind)
    return bytes(table + bytes(4))


def _entry(content: bytes) -> bytes:
    content += bytes(-(len(content) + 4) % 8)
    return Int32ul.build(len(content)) + content
