"""Writes an ELF file that describes code which is already in a process, at its absolute addresses."""

import struct
from collections.abc import Iterator, Mapping, Sequence

from construct import Const, Default, Int8ul, Int16ul, Int32ul, Int64ul, Padding, Struct
from msgspec import Struct as Record

from mono_dap.engine.errors import DebugError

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
_CIE = Struct(
    "CIE_id" / Const(0, Int32ul),
    "version" / Const(1, Int8ul),
    "augmentation" / Const(b"zR\0"),
    "code_alignment_factor" / Const(1, Int8ul),
    "data_alignment_factor" / Int8ul,
    "return_address_register" / Int8ul,
    "augmentation_data" / Const(b"\x01\x00"),  # addresses are absolute
)
# There is one of each of these for every function, so they are packed directly.
_SYMBOL = struct.Struct("<IBxHQQ")
"""st_name, st_info, st_shndx, st_value, st_size."""
_FDE = struct.Struct("<IQQx")
"""CIE_pointer, initial_location, address_range."""

_PROGBITS, _SYMTAB, _STRTAB, _NOBITS = 1, 2, 3, 8
_ALLOCATED_CODE = 6
_GLOBAL_FUNCTION = 0x12
_PAGE_SIZE = 4096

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


def write(
    machine: Machine, functions: Sequence[Function], debug_sections: Mapping[str, bytes] | None = None
) -> bytes:
    """A file with a symbol and an unwind entry for each function.

    A file with `debug_sections` is the only one for its process, so neighbours, which must come in
    the order of their addresses, share a section and `MAX_FUNCTIONS` limits only the runs of them.
    """
    strings, sections = _Strings(), _Sections()
    frames, symtab, strtab = map(strings.add, (".eh_frame", ".symtab", ".strtab"))
    symbols = bytearray(_SYMBOL.size)
    for run in _runs(functions, 0 if debug_sections is None else _PAGE_SIZE):
        start, end = run[0].address, run[-1].address + run[-1].size
        # lldb finds a symbol's section by name, so each needs a name of its own.
        text = strings.add(f".text.{start:x}" if len(symbols) > _SYMBOL.size else ".text")
        section = sections.add(text, _NOBITS, sh_flags=_ALLOCATED_CODE, sh_addr=start, sh_size=end - start)
        if section > MAX_FUNCTIONS:
            raise DebugError("The compiled code lies in more places than an ELF file can list.")
        for function in run:
            name = strings.add(function.name)
            symbols += _SYMBOL.pack(name, _GLOBAL_FUNCTION, section, function.address, function.size)
    for title, content in (debug_sections or {}).items():
        sections.add(strings.add(title), _PROGBITS, content)
    sections.add(frames, _PROGBITS, _frame_table(machine, functions))
    names = sections.add(strtab, _STRTAB, bytes(strings.data))
    sections.add(symtab, _SYMTAB, bytes(symbols), sh_link=names, sh_info=1, sh_entsize=_SYMBOL.size)
    header = _FILE_HEADER.build(
        {
            "e_machine": machine.elf_machine,
            "e_shoff": len(sections.content),
            "e_shnum": len(sections.headers),
            "e_shstrndx": names,
        }
    )
    return b"".join((header, sections.content[len(header) :], *sections.headers))


def _runs(functions: Sequence[Function], gap: int) -> Iterator[list[Function]]:
    """Groups functions that are less than `gap` apart."""
    run: list[Function] = []
    for function in functions:
        if run and not 0 <= function.address - run[-1].address - run[-1].size < gap:
            yield run
            run = []
        run.append(function)
    if run:
        yield run


def _frame_table(machine: Machine, functions: Sequence[Function]) -> bytes:
    common = {
        "data_alignment_factor": machine.data_alignment & 0x7F,  # a one-byte signed LEB128
        "return_address_register": machine.return_address_register,
    }
    table = bytearray(_entry(_CIE.build(common)))
    for function in functions:
        table += _entry(_FDE.pack(len(table) + 4, function.address, function.size) + function.unwind)
    return bytes(table + bytes(4))


def _entry(content: bytes) -> bytes:
    content += bytes(-(len(content) + 4) % 8)
    return len(content).to_bytes(4, "little") + content
