"""Which symbol file an assembly gets, and what is said when it gets none."""

import pytest

from mono_dap.symbols import Assembly, SymbolError
from tests.symbols.samples import LINES, build_lines, build_shapes, copy, symbol_file


@pytest.fixture
def built(symbol_format):
    return build_lines(symbol_format)


@pytest.fixture
def alone(built, tmp_path):
    return copy(built, tmp_path / "é folder")


def test_symbols_beside_the_assembly(built, symbol_format):
    assembly = Assembly.open(built)
    assert assembly.symbols.format == {"mdb": "mdb", "pdb": "portable-pdb"}[symbol_format]
    assert assembly.symbols.path == str(symbol_file(built, symbol_format))
    assert (assembly.symbols_problem, assembly.is_optimized) == (None, False)


def test_search_paths_links_and_bytes(built, alone, symbol_format, tmp_path):
    assert Assembly.open(alone, [str(built.parent)]).symbols
    (tmp_path / "link.exe").symlink_to(built)
    assert Assembly.open(tmp_path / "link.exe").symbols
    assert Assembly.from_bytes(
        built.read_bytes(), "x", symbol_file(built, symbol_format).read_bytes()
    ).symbols


def test_image_in_memory_finds_symbols_by_its_module_name(built, symbol_format, tmp_path):
    other = symbol_file(build_shapes(symbol_format), symbol_format)
    symbol_file(tmp_path / built.name, symbol_format).write_bytes(other.read_bytes())
    stale = Assembly.from_bytes(built.read_bytes(), "data-0x1", search_paths=[tmp_path])
    assert "from another build" in stale.symbols_problem
    assembly = Assembly.from_bytes(built.read_bytes(), "data-0x1", search_paths=[tmp_path, built.parent])
    assert assembly.symbols.path == str(symbol_file(built, symbol_format))


def test_absent_symbols(alone):
    assembly = Assembly.open(alone)
    assert assembly.symbols is None
    assert "has no symbols; build it with" in assembly.symbols_problem


def test_symbols_of_another_build(alone, symbol_format):
    other = symbol_file(build_shapes(symbol_format), symbol_format)
    symbol_file(alone, symbol_format).write_bytes(other.read_bytes())
    assembly = Assembly.open(alone)
    assert assembly.symbols is None
    assert "does not match Lines.exe" in assembly.symbols_problem


def test_stale_pdb_does_not_hide_a_good_mdb(tmp_path):
    built = build_lines("mdb")
    copy(symbol_file(built, "mdb"), tmp_path)
    copy(symbol_file(build_lines("pdb"), "pdb"), tmp_path)
    assert Assembly.open(copy(built, tmp_path)).symbols.format == "mdb"


@pytest.mark.parametrize(
    ("content", "problem"),
    [(b"Microsoft C/C++ MSF 7.00\r\n", "Lines.pdb is a Windows PDB"), (b"", "Lines.pdb is corrupt")],
)
def test_unusable_pdb(alone, content, problem):
    alone.with_suffix(".pdb").write_bytes(content)
    assert problem in Assembly.open(alone).symbols_problem


def test_optimized_build(symbol_format):
    assert Assembly.open(build_lines(symbol_format, "-optimize+")).is_optimized


def test_rebuilding_in_place_changes_nothing(alone):
    assembly = Assembly.open(alone)
    alone.write_bytes(b"")
    assert assembly.method(assembly.entry_point).name == "Main"


def test_not_an_assembly(tmp_path):
    with pytest.raises(SymbolError, match=r"Cannot read .*absent\.exe"):
        Assembly.open(tmp_path / "absent.exe")
    with pytest.raises(SymbolError, match=r"Lines\.cs is not a \.NET assembly"):
        Assembly.open(LINES[0])
