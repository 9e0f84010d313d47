"""Damaged files raise SymbolError and nothing else; the integer codecs read what is written."""

import struct
import zlib

import pytest
from construct import VarInt
from hypothesis import given
from hypothesis import strategies as st

from mono_dap.symbols import Assembly, SymbolError
from mono_dap.symbols.binary import MAX_INFLATED, Reader
from tests.support.toolchain import FORMATS
from tests.symbols.samples import build_lines, build_shapes, read_damaged, symbol_file


def damage(random, data):
    data = bytearray(data)
    for _ in range(random.randint(1, 6)):
        data[random.randrange(len(data))] = random.choice([0, 1, 0x7F, 0x80, 0xFF, random.randrange(256)])
    return bytes(data[: random.randrange(len(data))] if random.random() < 0.1 else data)


@pytest.mark.parametrize("symbol_format", FORMATS)
@pytest.mark.parametrize("build", [build_lines, build_shapes])
@given(random=st.randoms(use_true_random=True), in_image=st.booleans())
def test_damage_gives_only_symbol_error(build, symbol_format, random, in_image):
    program = build(symbol_format)
    image, symbols = program.read_bytes(), symbol_file(program, symbol_format).read_bytes()
    image, symbols = (damage(random, image), symbols) if in_image else (image, damage(random, symbols))
    read_damaged(image, symbols, definitions=in_image)


def test_methods_that_share_one_long_line_table_are_refused():
    program = build_lines("mdb")
    data = bytearray(symbol_file(program, "mdb").read_bytes())
    methods = Assembly.open(program).symbols.header.Methods
    for row in range(methods.Count):
        struct.pack_into("<I", data, methods.Offset + 12 * row + 8, len(data))
    copy_row, end_sequence = b"\1", b"\0\1\1"
    data += copy_row * 20_000 + end_sequence + bytes(60_000)
    symbols = Assembly.from_bytes(program.read_bytes(), "Lines.exe", bytes(data)).symbols
    with pytest.raises(SymbolError, match=r"Lines\.exe .* line table .* more sequence points"):
        symbols.resolve(symbols.document(1), 12)


def reader(data):
    return Reader(data, "file", "place")


@given(st.sampled_from([(1, 7, 0), (2, 14, 0x8000), (4, 29, 0xC0000000)]), st.data())
def test_compressed_integers(form, data):
    size, bits, tag = form
    signed = data.draw(st.integers(-(1 << bits - 1), (1 << bits - 1) - 1))
    rotated = (signed << 1) % (1 << bits) | (signed < 0)
    encoded = (tag | rotated).to_bytes(size, "big")
    assert (reader(encoded).compressed(), reader(encoded).compressed_signed()) == (rotated, signed)


@given(st.integers(-(2**31), 2**31 - 1))
def test_leb128(value):
    assert reader(VarInt.build(value % 2**32)).leb128() == value


@pytest.mark.parametrize("claimed", [-1, 10, 2000, MAX_INFLATED + 1])
def test_deflated_data_must_have_the_size_it_claims(claimed):
    with pytest.raises(SymbolError, match="deflated data"):
        reader(zlib.compress(bytes(1000), wbits=-15)).inflate(claimed)
