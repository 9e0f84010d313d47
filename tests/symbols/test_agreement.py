"""Every point and local agrees with System.Reflection.Metadata and Mono's own MDB reader."""

import subprocess

import pytest

from mono_dap.symbols import Assembly
from tests.support import toolchain
from tests.symbols.samples import PROGRAMS, build_lines, read_definitions, read_symbols

LIBRARIES = toolchain.MONO_612 / "lib" / "mono" / "4.5"
READERS = ("System.Reflection.Metadata", "System.Collections.Immutable", "Mono.CompilerServices.SymbolWriter")


def theirs(symbols):
    mono = toolchain.runtime("6.12")
    references = [LIBRARIES / f"{name}.dll" for name in READERS]
    flags = [f"-r:{LIBRARIES / 'Facades' / name}.dll" for name in ("System.Runtime", "System.IO")]
    oracle = toolchain.compile_csharp(PROGRAMS / "Oracle.cs", "pdb", references=references, flags=flags)
    return subprocess.check_output([mono, oracle, symbols.path], encoding="utf-8", timeout=100).splitlines()


def ours(symbols):
    for method in symbols.methods():
        for p in method.sequence_points:
            yield (
                method.token,
                p.il_offset,
                p.document.path,
                p.line,
                p.column,
                p.end_line,
                p.end_column,
                p.hidden,
            )
        for scope in method.scopes:
            is_implicit = symbols.format == "mdb" and scope is method.scopes[0]
            extent = ("method",) if is_implicit else (scope.start, scope.end)
            for local in scope.locals:
                yield method.token, local.name, local.slot, *extent


def assert_agreement(assembly):
    assert sorted("|".join(map(str, row)) for row in ours(assembly.symbols)) == sorted(
        theirs(assembly.symbols)
    )
    read_definitions(assembly)
    read_symbols(assembly.symbols)


def test_compiled_program(symbol_format):
    assert_agreement(Assembly.open(build_lines(symbol_format)))


@pytest.mark.parametrize("name", ["System.Numerics", "System.Net.Http"])
def test_class_library(name):
    toolchain.runtime("6.12")
    (path,) = (LIBRARIES.parent / "gac" / name).glob("4.*/*.dll")
    assert_agreement(Assembly.open(path))


def test_mscorlib_with_its_wide_indexes():
    toolchain.runtime("6.12")
    mscorlib = Assembly.open(LIBRARIES / "mscorlib.dll")
    assert mscorlib.full_name == "mscorlib, Version=4.0.0.0, Culture=neutral, PublicKeyToken=b77a5c561934e089"
    list_type = mscorlib.find_type("System.Collections.Generic", "List`1")
    add = next(method for method in list_type.methods if method.name == "Add")
    point = mscorlib.symbols.method(add.token).sequence_points[0]
    assert point.document in mscorlib.symbols.documents_named("list.cs")
    assert [place.token for place in mscorlib.symbols.resolve(point.document, point.line)] == [add.token]
