"""The parts that turn bytes into meaning and back, against good, random and cyclic input."""

import io
from contextlib import suppress

import pytest
from elftools.dwarf.callframe import FDE
from elftools.elf.elffile import ELFFile
from hypothesis import given
from hypothesis import strategies as st

from mono_dap.engine.errors import DebugError
from mono_dap.engine.native import elf
from mono_dap.engine.native.backend import mi
from mono_dap.engine.native.runtime import amd64
from mono_dap.engine.native.runtime.bodies import Point, decode_points, decode_record
from mono_dap.engine.native.runtime.memory import BadMemory, Cursor, Memory
from mono_dap.engine.native.runtime.unwinding import standard_program

MACHINE = elf.Machine(amd64.ELF_MACHINE, amd64.DWARF_RETURN_ADDRESS, amd64.DWARF_DATA_ALIGNMENT)


def uleb(value):
    return bytes([value]) if value < 0x80 else bytes([value & 0x7F | 0x80]) + uleb(value >> 7)


def zigzag(value):
    return uleb(2 * value if value >= 0 else -2 * value - 1)


@given(st.lists(st.builds(Point, st.integers(-1, 0xFFFFFF), st.integers(-1, 1 << 20), st.booleans())))
def test_sequence_points_decode_in_code_order_without_dead_ones(points):
    data, last = b"", Point(0, 0, False)
    for point in points:
        data += zigzag(point.il_offset - last.il_offset) + zigzag(point.native_offset - last.native_offset)
        data += bytes([point.mid_statement, 2]) + uleb(300) + uleb(1)
        last = point
    live = [point for point in points if point.native_offset >= 0]
    assert decode_points(data, True, 0) == sorted(live, key=lambda point: point.native_offset)


@given(st.binary(max_size=80), st.booleans(), st.integers(-5, 1 << 33))
def test_random_records_decode_or_are_called_corrupt(data, flag, epilogue):
    with suppress(BadMemory):
        assert len(decode_points(data, flag, 0)) <= len(data) // 2
    with suppress(BadMemory):
        homes = decode_record(Cursor(data, 0)).homes
        assert homes is None or len(homes.locals) < len(data)
    with suppress(BadMemory):
        program = standard_program(data, epilogue, 0)
        assert standard_program(program, 0, 0) == program


def test_cycles_endless_strings_and_absurd_sizes_are_bounded():
    class Loop:
        def read(self, address, size):
            return (b"\x11" * 8 * size)[:size]

    memory = Memory(Loop())
    with pytest.raises(BadMemory):
        list(memory.chain(8, 0))
    for count in (-1, 1 << 40):
        with pytest.raises(BadMemory):
            memory.pointers(8, count)
    assert len(memory.text(8)) < 5000


@given(st.lists(st.tuples(st.text("abcXYZ<>_", min_size=1), st.integers(8, 1 << 20)), max_size=4))
def test_another_reader_finds_the_symbols_and_unwind_rules(methods):
    # The frame grows after one byte, and shrinks again in the epilogue.
    program = amd64.UNWIND_AT_ENTRY + b"\x90\x01\x41\x0e\x10\x1c\x0e\x08"
    functions = [
        elf.Function(name, 0x7F00_0000_0000 + (index << 24), size, standard_program(program, size - 2, 0))
        for index, (name, size) in enumerate(methods)
    ]
    file = ELFFile(io.BytesIO(elf.write(MACHINE, functions)))
    symbols = list(file.get_section_by_name(".symtab").iter_symbols())[1:]
    assert [(s.name, s["st_value"], s["st_size"]) for s in symbols] == [
        (f.name, f.address, f.size) for f in functions
    ]
    entries = [entry for entry in file.get_dwarf_info().EH_CFI_entries() if isinstance(entry, FDE)]
    rules = [[(row["pc"], row["cfa"].offset) for row in entry.get_decoded().table] for entry in entries]
    assert rules == [[(f.address, 8), (f.address + 1, 16), (f.address + f.size - 2, 8)] for f in functions]


@pytest.mark.parametrize("load", ["4c8b5df0", "4c8b9d00ffffff", "4c8b1c24", "4c8b5c2408", "4c8b9c2400010000"])
@given(st.builds(amd64.Guard, st.integers(0, 1 << 47), st.booleans()))
def test_a_site_keeps_its_length_and_is_known_in_every_form(load, guard):
    code = bytes.fromhex(f"41bb00000000 4d85db 74{len(load) // 2 + 3:02x} {load} 41ff13 90")
    site = amd64.site_at(code, 100, 0)
    assert site.frame_register == ("rsp" if "24" in load else "rbp")
    for form in (site.passing, site.trapping, site.guarded(guard)):
        again = amd64.entry_site(b"\x55" + form + b"\xc3", 99)
        assert (again.start, again.after, again.passing) == (100, 100 + len(code), site.passing)


@given(st.text())
def test_quoted_text_is_one_line_and_reads_back(text):
    quoted = mi.quote(text)
    assert quoted.isascii() and quoted.isprintable()
    assert mi.parse(f"^done,value={quoted}") == ("done", {"value": text})


@given(st.text() | st.just('a="b",addr="0x2"'))
def test_words_are_never_taken_from_inside_a_string(text):
    line = f'*stopped,frame={{addr="0x1",func={mi.quote(f" {text}")}}},thread-id="3"'
    assert mi.words(line) == [("addr", "0x1"), ("thread-id", "3")]


@given(st.sampled_from(["^done,", "*stopped,", "=x,", ""]), st.text('ab=,{}[]"\\07 ', max_size=30))
def test_a_broken_record_is_read_or_refused(start, rest):
    with suppress(DebugError):
        assert isinstance(mi.parse(start + rest)[1], dict)


@given(st.lists(st.text() | st.just('"},frame={level="9",addr="0x9"}'), max_size=4))
def test_a_backtrace_reads_the_same_frame_by_frame(names):
    frames = (f'frame={{level="{n}",addr="{n:#x}",func={mi.quote(name)}}}' for n, name in enumerate(names))
    line = f"7^done,stack=[{','.join(frames)}]"
    read = [mi.parse(record)[1] for record in mi.frame_records(line)]
    assert read == [{"addr": hex(n), "func": name} for n, name in enumerate(names)]
    with pytest.raises(DebugError):
        mi.frame_records(line[:-2])
