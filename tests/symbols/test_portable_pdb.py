"""What only a Portable PDB records."""

from decimal import Decimal

import pytest

from mono_dap.symbols import Assembly
from tests.support import toolchain
from tests.symbols.samples import PROGRAMS, build_lines, line_of, method_named


@pytest.fixture
def assembly():
    return Assembly.open(build_lines("pdb"))


@pytest.fixture
def move_next(assembly):
    kickoff = method_named(assembly, "Later").token
    return next(method for method in assembly.symbols.methods() if method.kickoff == kickoff)


def test_async_method(move_next):
    (suspension,) = move_next.awaits
    assert suspension.yield_offset < suspension.resume_offset
    assert suspension.resume_token == move_next.token
    point = next(point for point in move_next.sequence_points if point.line == line_of("await"))
    assert move_next.hoisted_scopes[0].start < point.il_offset < move_next.hoisted_scopes[0].end
    assert move_next.point_at(0).hidden


def test_constants(move_next):
    constants = {constant.name: constant for scope in move_next.scopes for constant in scope.constants}
    values = {name: constant.value for name, constant in constants.items()}
    assert values == {"Greeting": "héllo", "Price": Decimal("-1.50"), "Day": 5, "Nothing": None}
    assert constants["Day"].type.full_name == "System.DayOfWeek"


def test_imports_and_tuple_names(assembly):
    main = assembly.symbols.method(assembly.entry_point)
    namespaces = [using.namespace for using in main.scopes[0].imports]
    assert namespaces == ["System", "System.Collections.Generic", "System.Threading.Tasks"]
    assert [(local.name, local.tuple_names) for local in main.locals] == [("pair", ("left", "right"))]


def test_embedded_symbols_source_and_source_link():
    link = PROGRAMS / "sourcelink.json"
    sources = [PROGRAMS / "Shapes.cs", PROGRAMS / "Lines.Part.cs"]
    flags = ["-unsafe", "-debug:embedded", "-embed", f"-sourcelink:{link}"]
    program = toolchain.compile_csharp(sources, "pdb", flags=flags, library=True)
    symbols = Assembly.from_bytes(program.read_bytes(), "Shapes.dll").symbols
    assert (symbols.is_embedded, symbols.path, symbols.source_link) == (True, None, link.read_text())
    for source in sources:  # The long one is deflated and the short one is not.
        assert symbols.embedded_source(*symbols.documents_named(source.name)) == source.read_bytes()
