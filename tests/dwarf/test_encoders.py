"""What the encoders write, an independent reader reads back."""

import io
from itertools import accumulate

from elftools.dwarf.dwarf_expr import DWARFExprParser
from elftools.elf.elffile import ELFFile
from hypothesis import given
from hypothesis import strategies as st

from mono_dap.engine.native import elf
from mono_dap.engine.native.dwarf import encoding as dw
from mono_dap.engine.native.dwarf import units
from mono_dap.engine.native.dwarf.lines import Row
from mono_dap.engine.native.dwarf.subprograms import Block, Subprogram, Variable
from mono_dap.engine.native.runtime.memory import Cursor

MACHINE = elf.Machine(62, 16, -8)
START = 0x7F00_0000_0000
INT = dw.UNIT_HEADER_SIZE + len(units.TYPES_ENTRY)
names = st.text(st.characters(min_codepoint=1, codec="utf-8"), min_size=1, max_size=8)


def read_back(*, parameters=(), set_up=(), blocks=(), rows=(), size=64):
    """The unit of one subprogram."""
    sections = units.Sections(dw.unit(units.TYPES_ENTRY + dw.BASE_TYPE("int", 4, 5)))
    sections.add("unit", [Subprogram("F", START, size, INT, False, parameters, set_up, blocks, rows)])
    content = elf.write(MACHINE, [elf.Function("F", START, size, b"")], sections.finish())
    info = ELFFile(io.BytesIO(content)).get_dwarf_info()
    return info, list(info.iter_CUs())[1]


@given(st.integers(0, 2**64 - 1), st.integers(-(2**63), 2**63 - 1))
def test_numbers_of_any_width(unsigned, signed):
    info, _ = read_back()
    operations = DWARFExprParser(info.structs).parse_expr(
        b"\x10" + dw.uleb(unsigned) + b"\x11" + dw.sleb(signed)
    )
    assert [operation.args for operation in operations] == [[unsigned], [signed]]


@given(st.lists(st.integers(-(2**31), 2**31 - 1)))
def test_a_run_of_signed_numbers_is_decoded_up_to_its_end(numbers):
    cursor = Cursor(b"".join(map(dw.sleb, numbers)) + b"\x07", 0)
    assert cursor.slebs(len(numbers)) == numbers
    assert cursor.byte() == 7


distances = st.integers(0, 70) | st.integers(0, 1 << 20)
lines = st.integers(0, 6) | st.integers(0, 1 << 24)


@given(st.lists(st.tuples(distances, st.just("a") | names, lines, st.booleans(), st.booleans()), min_size=1))
def test_line_rows(steps):
    offsets = list(accumulate(step[0] for step in steps))
    rows = [Row(START + offset, *step[1:]) for offset, step in zip(offsets, steps, strict=True)]
    info, unit = read_back(rows=rows, size=offsets[-1] + 1)
    program = info.line_program_for_CU(unit)
    *states, end = [entry.state for entry in program.get_entries() if entry.state]
    files = [None, *(file.name.decode() for file in program["file_entry"])]
    assert [Row(s.address, files[s.file], s.line, s.is_stmt, s.prologue_end) for s in states] == rows
    assert (end.end_sequence, end.address) == (True, START + offsets[-1] + 1)


ranges = st.lists(st.integers(0, 31).map(lambda n: (START + 2 * n, START + 2 * n + 1)), min_size=1)
variables = st.lists(st.builds(Variable, names, st.just(INT), st.binary(max_size=200)), max_size=3)


@given(variables, ranges)
def test_parameters_have_a_location_only_where_the_frame_is_set_up(parameters, set_up):
    info, unit = read_back(parameters=parameters, set_up=set_up)
    (function,) = unit.get_top_DIE().iter_children()
    for entry, parameter in zip(function.iter_children(), parameters, strict=True):
        assert entry.attributes["DW_AT_name"].value.decode() == parameter.name
        assert entry.get_DIE_from_attribute("DW_AT_type").attributes["DW_AT_name"].value == b"int"
        location = entry.attributes.get("DW_AT_location")
        places = info.location_lists().get_location_list_at_offset(location.value) if location else []
        expected = [(*each, parameter.location) for each in set_up if parameter.location]
        assert [(p.begin_offset, p.end_offset, bytes(p.loc_expr)) for p in places] == expected


@given(st.lists(st.tuples(ranges, variables, st.integers(0, 3)), max_size=8))
def test_blocks_keep_their_nesting(parts):
    blocks = []
    for code, held, depth in parts:
        blocks.append(Block(code, held, min(depth, blocks[-1].depth + 1 if blocks else 0)))
    info, unit = read_back(blocks=blocks)

    def variable(entry):
        location = entry.attributes.get("DW_AT_location")
        return Variable(
            entry.attributes["DW_AT_name"].value.decode(), INT, bytes(location.value if location else 0)
        )

    def walk(parent, depth):
        for block in parent.iter_children():
            if block.tag == "DW_TAG_lexical_block":
                code = info.range_lists().get_range_list_at_offset(block.attributes["DW_AT_ranges"].value)
                held = [variable(each) for each in block.iter_children() if each.tag == "DW_TAG_variable"]
                yield Block([(each.begin_offset, each.end_offset) for each in code], held, depth)
                yield from walk(block, depth + 1)

    (function,) = unit.get_top_DIE().iter_children()
    assert list(walk(function, 0)) == blocks


@given(st.lists(st.tuples(st.integers(0, 9000), st.integers(1, 500)), max_size=12))
def test_sections_hold_every_function_and_no_page_of_anything_else(steps):
    functions, end = [], START
    for gap, size in steps:
        functions.append(elf.Function("F", end + gap, size, b""))
        end += gap + size
    file = ELFFile(io.BytesIO(elf.write(MACHINE, functions, {})))
    pages = {a >> 12 for f in functions for a in (f.address, f.address + f.size - 1)}
    symbols = list(file.get_section_by_name(".symtab").iter_symbols())[1:]
    for symbol, function in zip(symbols, functions, strict=True):
        section = file.get_section(symbol["st_shndx"])
        first, last = section["sh_addr"], section["sh_addr"] + section["sh_size"] - 1
        assert first <= function.address <= function.address + function.size - 1 <= last
        assert pages.issuperset(range(first >> 12, (last >> 12) + 1))
