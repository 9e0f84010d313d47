"""The output of Visual Basic, F# and today's Roslyn."""

import hashlib
import subprocess
from datetime import datetime

import pytest

from mono_dap.symbols import Assembly, Import
from tests.symbols.samples import OTHER_COMPILERS, PROGRAMS, build_other, line_of, method_named


@pytest.mark.parametrize("source", OTHER_COMPILERS)
def test_program_runs_on_mono(source, runtime):
    assert subprocess.check_output([runtime, build_other(source)], text=True, timeout=30) == "37\n"


@pytest.mark.parametrize("source", OTHER_COMPILERS)
def test_line_locals_and_checksum(source):
    assembly, path = Assembly.open(build_other(source)), PROGRAMS / source
    (document,) = assembly.symbols.documents_named(source)
    assert hashlib.new(document.checksum_algorithm, path.read_bytes()).digest() == document.checksum
    (place,) = assembly.symbols.resolve(document, line_of("body", path))
    assert assembly.method(place.token).name.lower() == "sum"
    in_scope = assembly.symbols.method(place.token).locals_at(place.il_offset)
    assert {"total", "item"} <= {local.name for local in in_scope}
    assert not assembly.is_optimized


def outer_scope(source, method):
    assembly = Assembly.open(build_other(source))
    return assembly.symbols.method(method_named(assembly, method).token).scopes[0]


def test_csharp_imports_and_tuple_constant():
    scope = outer_scope("Modern.cs", "Sum")
    assert Import("namespace", namespace="System") in scope.imports
    assert Import("namespace", alias="Text", namespace="System.Text") in scope.imports
    types = {using.alias: using.type for using in scope.imports if using.kind == "type"}
    assert (set(types), types[None].full_name) == ({None, "Numbers"}, "System.Math")
    assert [(c.name, c.value, c.tuple_names) for c in scope.constants] == [("None", None, ("a", "b"))]


def test_async_void_has_a_catch_handler():
    assembly = Assembly.open(build_other("Modern.cs"))
    (move_next,) = [method for method in assembly.symbols.methods() if method.kickoff]
    assert move_next.kickoff == method_named(assembly, "Fire").token
    (clause,) = assembly.method(move_next.token).body.clauses
    assert move_next.catch_handler_offset == clause.handler_start


def test_visual_basic_imports_and_date():
    scope = outer_scope("Basic.vb", "Sum")
    assert Import("xml", alias="shop", namespace="urn:shop") in scope.imports
    ticks = (datetime(2000, 1, 2) - datetime.min).days * 86400 * 10**7
    assert [(constant.name, constant.value) for constant in scope.constants] == [("Opening", ticks)]
