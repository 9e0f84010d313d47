"""Every point, scope and local agrees with System.Reflection.Metadata and Mono's own MDB reader.

A sample of Mono 6.12's PDBs and of Debian's MDBs is compared. To compare them all:

    scripts/fetch-mdbs
    MONO_DAP_ALL_SYMBOLS=1 scripts/test tests/symbols/test_agreement.py
"""

import os
import subprocess
from pathlib import Path

import pytest

from mono_dap.symbols import Assembly
from tests.support import toolchain
from tests.symbols.samples import (
    LIBRARIES,
    OTHER_COMPILERS,
    build_lines,
    build_other,
    build_with_reference_libraries,
    read_definitions,
    read_symbols,
)

DEBIAN = toolchain.CACHE / "mono-dbg"
SAMPLE = ("System.Numerics", "System.Net.Http", "Mono.Security")


def library_files(root, suffix):
    """The symbol files to compare, or None to stand for them when they are absent."""
    files = sorted(path for path in root.rglob(f"*{suffix}") if not path.is_symlink())
    if not os.environ.get("MONO_DAP_ALL_SYMBOLS"):
        files = [path for path in files if path.parents[1].name in SAMPLE]
    return [pytest.param(path, id=str(path.relative_to(root))) for path in files] or [None]


def theirs(symbols):
    command = [toolchain.runtime("6.12"), build_with_reference_libraries("Oracle.cs"), symbols.path]
    return subprocess.check_output(command, encoding="utf-8", timeout=100).splitlines()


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
            if not is_implicit:
                yield method.token, *extent
            for local in scope.locals:
                yield method.token, local.name, local.slot, *extent


def assert_agreement(assembly):
    assert assembly.symbols, assembly.symbols_problem
    assert sorted("|".join(map(str, row)) for row in ours(assembly.symbols)) == sorted(
        theirs(assembly.symbols)
    )
    read_symbols(assembly.symbols)


def test_compiled_program(symbol_format):
    assert_agreement(Assembly.open(build_lines(symbol_format)))


@pytest.mark.parametrize("source", OTHER_COMPILERS)
def test_other_compiler(source):
    assembly = Assembly.open(build_other(source))
    assert_agreement(assembly)
    read_definitions(assembly)


@pytest.mark.parametrize("pdb", library_files(LIBRARIES.parent, ".pdb"))
def test_pdb_of_mono(pdb):
    toolchain.runtime("6.12")
    (path,) = [path for path in map(pdb.with_suffix, (".dll", ".exe")) if path.exists()]
    assert_agreement(Assembly.open(path))


@pytest.mark.parametrize("mdb", library_files(DEBIAN, ".mdb"))
def test_mdb_of_debian(mdb):
    if mdb is None:
        toolchain.missing("Debian's MDB files are absent; scripts/fetch-mdbs unpacks them.")
    unpacked = mdb.with_suffix("")
    path = unpacked if unpacked.exists() else Path("/", unpacked.relative_to(DEBIAN))
    assert_agreement(Assembly.from_bytes(path.read_bytes(), path.name, search_paths=[mdb.parent]))


def test_every_definition_of_a_class_library_is_read():
    toolchain.runtime("6.12")
    assembly = Assembly.open(LIBRARIES / "System.Net.Http.dll")
    read_definitions(assembly)
    assert (
        assembly.find_type("System.Net.Http", "HttpClient").base.full_name
        == "System.Net.Http.HttpMessageInvoker"
    )


def test_mscorlib_with_its_wide_indexes():
    toolchain.runtime("6.12")
    mscorlib = Assembly.open(LIBRARIES / "mscorlib.dll")
    assert mscorlib.full_name == "mscorlib, Version=4.0.0.0, Culture=neutral, PublicKeyToken=b77a5c561934e089"
    list_type = mscorlib.find_type("System.Collections.Generic", "List`1")
    add = next(method for method in list_type.methods if method.name == "Add")
    point = mscorlib.symbols.method(add.token).sequence_points[0]
    assert point.document in mscorlib.symbols.documents_named("list.cs")
    assert [place.token for place in mscorlib.symbols.resolve(point.document, point.line)] == [add.token]
