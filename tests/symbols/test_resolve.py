"""From a source position to IL, with what mcs and Roslyn each emit."""

import hashlib

import pytest

from mono_dap.symbols import Assembly
from tests.symbols.samples import LINES, build_lines, line_of, method_named


@pytest.fixture
def assembly(symbol_format):
    return Assembly.open(build_lines(symbol_format))


def resolve(assembly, marker, column=None, source=LINES[0]):
    (document,) = assembly.symbols.documents_named(source.name)
    return assembly.symbols.resolve(document, line_of(marker, source), column)


@pytest.mark.parametrize(
    ("asked", "expected"),
    [
        ("sum", "sum"),
        ("for", "for"),
        ("foreach", "foreach"),
        ("call", "call"),
        ("await", "await"),
        ("signature", "open"),
        ("closure-signature", "closure-open"),
        ("iterator", "iterator-open"),
        ("comment", "sum"),
        ("before-close", "close"),
        ("in-constructor", "constructor-body"),
        ("before-block-lambda", "block-lambda"),
        ("in-lambda", "lambda-body"),
        ("in-async", "await"),
    ],
)
def test_line_stands_for_one_place(assembly, asked, expected):
    (place,) = resolve(assembly, asked)
    assert place.point.line == line_of(expected)
    assert assembly.symbols.method(place.token).point_at(place.il_offset) == place.point


@pytest.mark.parametrize("marker", ["between-methods", "after-initializer"])
def test_line_outside_any_method_stands_for_nothing(assembly, marker):
    assert resolve(assembly, marker) == []


@pytest.mark.parametrize(
    ("marker", "source"),
    [("initializer", LINES[0]), ("late-initializer", LINES[0]), ("other-file", LINES[1])],
)
def test_field_initializer_is_in_every_constructor(assembly, marker, source):
    places = resolve(assembly, marker, source=source)
    assert [assembly.method(place.token).name for place in places] == [".ctor", ".ctor"]
    assert places[0].token != places[1].token


def test_lambda_and_its_statement_share_a_line(assembly):
    statement, body = sorted(resolve(assembly, "lambda"), key=lambda place: place.point.column)
    assert assembly.method(statement.token).name == "Lambdas"
    assert assembly.method(body.token).name.startswith("<Lambdas>")
    assert resolve(assembly, "lambda", body.point.column - 2) == [body]


def test_for_stops_before_the_loop_and_while_on_every_round(assembly):
    def offset(marker):
        return resolve(assembly, marker)[0].il_offset

    assert offset("for") < offset("for-body")
    assert offset("while") > offset("while-body")


@pytest.mark.parametrize(
    ("column", "expected"), [(None, 13), (1, 13), (13, 13), (14, 24), (24, 24), (30, 24)]
)
def test_column_picks_a_statement(assembly, column, expected):
    assert [place.point.column for place in resolve(assembly, "two-statements", column)] == [expected]


def test_line_inside_a_statement(assembly, symbol_format):
    # mcs does not record where a statement ends.
    expected = "call" if symbol_format == "pdb" else "after-call"
    assert resolve(assembly, "argument") == resolve(assembly, expected)


def test_documents_are_found_by_file_name(assembly):
    symbols = assembly.symbols
    (document,) = symbols.documents_named("C:\\elsewhere\\LINES.cs")
    assert document.path == str(LINES[0])
    assert hashlib.new(document.checksum_algorithm, LINES[0].read_bytes()).digest() == document.checksum
    assert symbols.documents_named("ines.cs") == symbols.documents_named("Absent.cs") == []
    (template,) = symbols.documents_named("TËMPLATE.TT")
    assert [place.token for place in symbols.resolve(template, 500)] == [assembly.entry_point]


def test_only_locals_in_scope_are_listed(assembly):
    method = assembly.symbols.method(method_named(assembly, "Loops").token)

    def names(marker):
        return [local.name for local in method.locals_at(resolve(assembly, marker)[0].il_offset)]

    assert names("for-body") == ["total", "i", "square"]
    assert names("foreach-body") == ["total", "item"]
    assert names("after-call") == ["total"]
