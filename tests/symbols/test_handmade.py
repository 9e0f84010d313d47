"""Records that no compiler emits, written by each format's own writer."""

import subprocess

import pytest

from mono_dap.symbols import AnonymousScope, Assembly, CapturedScope, CapturedVariable, Local, ScopeVariable
from tests.support import toolchain
from tests.symbols.samples import build_with_reference_libraries, copy


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder, writer = tmp_path_factory.mktemp("handmade"), build_with_reference_libraries("Handmade.cs")
    command = [toolchain.runtime("6.12"), writer, copy(writer, folder), folder / "Own.dll"]
    subprocess.run(command, check=True, timeout=30)
    return folder


@pytest.fixture
def mdb(folder):
    return Assembly.open(folder / "Handmade.exe").symbols


@pytest.fixture
def main(mdb):
    return mdb.method(mdb.assembly.entry_point)


def spans(method):
    return [
        (p.il_offset, None if p.hidden else (p.document.path, p.line, p.column, p.end_line, p.end_column))
        for p in method.sequence_points
    ]


def test_mdb_line_program_with_ends_files_and_long_jumps(main):
    assert spans(main) == [
        (0, ("/src/Main.cs", 10, 5, 12, 9)),
        (2, ("/src/Other.cs", 70000, 300, 70000, 310)),
        (4, None),
        (400, ("/src/Main.cs", 11, 2, 11, 2)),
    ]


def test_mdb_blocks_and_usings(main):
    whole, block = main.scopes
    assert whole.locals == (Local("whole", 0),)
    assert (block.start, block.end, block.locals) == (2, 4, (Local("inner", 1),))
    assert [using.namespace for using in whole.imports] == ["System.Text", "System", "System.IO"]


def test_mdb_closures(mdb, main):
    assert main.scope_variables == (ScopeVariable(1, 2), ScopeVariable(2, -1))
    captured = (
        CapturedVariable("größe", "<größe>", "local"),
        CapturedVariable("count", "<count>", "parameter"),
        CapturedVariable("this", "$this", "this"),
    )
    assert mdb.anonymous_scopes == {
        1: AnonymousScope(1, captured, ()),
        2: AnonymousScope(2, (), (CapturedScope(1, "<>f__ref$1"),)),
    }


def test_debug_tables_among_those_of_the_assembly(folder):
    symbols = Assembly.open(folder / "Own.dll").symbols
    assert (symbols.format, symbols.is_embedded, symbols.path) == ("portable-pdb", True, None)
    (method,) = symbols.methods()
    assert spans(method) == [(0, ("/src/Own.cs", 7, 9, 7, 13)), (1, None)]
    assert method.locals_at(1) == [Local("own", 0)]
    (place,) = symbols.resolve(*symbols.documents_named("Own.cs"), 7)
    assert symbols.assembly.method(place.token).name == "Run"
