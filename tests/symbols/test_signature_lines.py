"""A line of a signature stands for the start of its method, when the source proves that it is one."""

import pytest

from mono_dap.symbols import Assembly
from tests.support import toolchain
from tests.symbols.samples import PROGRAMS, line_of

SOURCE = PROGRAMS / "Signatures.cs"


def lines(symbol_format, marker, flags=(), **options):
    library = toolchain.compile_csharp(SOURCE, symbol_format, library=True, flags=flags)
    symbols = Assembly.open(library).symbols
    places = symbols.resolve(*symbols.documents_named(SOURCE.name), line_of(marker, SOURCE), **options)
    return [place.point.line for place in places]


@pytest.mark.parametrize(
    ("asked", "expected"),
    [
        ("attribute", "tall-open"),
        ("tall", "tall-open"),
        ("tall-parameter", "tall-open"),
        ("tall-comment", "tall-open"),
        ("hanging", "hanging-open"),
        ("hanging-open", "hanging-open"),
        ("distant", "distant-open"),
        ("iterator", "iterator-open"),
    ],
)
def test_signature_moves_into_its_method(symbol_format, asked, expected):
    assert lines(symbol_format, asked) == [line_of(expected, SOURCE)]


@pytest.mark.parametrize("marker", ["class", "field", "between", "abstract"])
def test_other_declarations_stand_for_nothing(symbol_format, marker):
    assert lines(symbol_format, marker) == []


def test_edited_or_absent_source_is_not_trusted(symbol_format, tmp_path):
    moved = tmp_path / "Moved.cs"
    assert lines(symbol_format, "tall", source_path=str(moved)) == []
    moved.write_bytes(SOURCE.read_bytes() + b" ")
    assert lines(symbol_format, "tall", source_path=str(moved)) == []
    moved.write_bytes(SOURCE.read_bytes())
    assert lines(symbol_format, "tall", source_path=str(moved)) == [line_of("tall-open", SOURCE)]


def test_a_checkout_with_other_line_ends_is_trusted(symbol_format, tmp_path):
    (moved := tmp_path / "Moved.cs").write_bytes(SOURCE.read_bytes().replace(b"\n", b"\r\n"))
    assert lines(symbol_format, "tall", source_path=str(moved)) == [line_of("tall-open", SOURCE)]


def test_expression_body():
    # mcs gives this method no points at all.
    assert lines("pdb", "arrow") == [line_of("arrow-body", SOURCE)]


def test_embedded_source_is_enough(tmp_path):
    found = lines("pdb", "tall", flags=["-embed"], source_path=str(tmp_path / "Absent.cs"))
    assert found == [line_of("tall-open", SOURCE)]
