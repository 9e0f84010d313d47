"""The programs that the symbol tests read, and a walk over everything that an assembly holds."""

import shutil
from pathlib import Path

from mono_dap.symbols import Assembly, SymbolError
from tests.support import toolchain

PROGRAMS = Path(__file__).parent / "programs"
LINES = [PROGRAMS / "Lines.cs", PROGRAMS / "Lines.Part.cs"]
LIBRARIES = toolchain.MONO_612 / "lib" / "mono" / "4.5"
READERS = ("System.Reflection.Metadata", "System.Collections.Immutable", "Mono.CompilerServices.SymbolWriter")
OTHER_COMPILERS = {
    "Basic.vb": toolchain.compile_vb,
    "Functional.fs": toolchain.compile_fsharp,
    "Modern.cs": toolchain.compile_modern_csharp,
}


def build_other(source):
    return OTHER_COMPILERS[source](PROGRAMS / source)


def build_lines(symbol_format, *flags):
    return toolchain.compile_csharp(LINES, symbol_format, flags=flags)


def build_shapes(symbol_format):
    return toolchain.compile_csharp(PROGRAMS / "Shapes.cs", symbol_format, flags=["-unsafe"], library=True)


def build_with_reference_libraries(source):
    """Builds a program that uses each format's own reader and writer."""
    references = [LIBRARIES / f"{name}.dll" for name in READERS]
    flags = [f"-r:{LIBRARIES / 'Facades' / name}.dll" for name in ("System.Runtime", "System.IO")]
    return toolchain.compile_csharp(PROGRAMS / source, "pdb", references=references, flags=flags)


def symbol_file(program, symbol_format):
    return program.with_suffix(".pdb") if symbol_format == "pdb" else Path(f"{program}.mdb")


def copy(path, folder):
    folder.mkdir(exist_ok=True)
    return Path(shutil.copy(path, folder))


def line_of(marker, source=LINES[0]):
    lines = source.read_text(encoding="utf-8").splitlines()
    (number,) = [number for number, line in enumerate(lines, 1) if line.endswith(f" @{marker}")]
    return number


def method_named(assembly, name):
    (method,) = [method for type_ in assembly.types() for method in type_.methods if method.name == name]
    return method


def touch(thing):
    """Decodes every public property of a lazy object."""
    values = {name: getattr(thing, name) for name in dir(thing) if not name.startswith("_")}
    for attribute in values.get("attributes", ()):
        touch(attribute)


def read_definitions(assembly):
    touch(assembly)
    assembly.types_with_attribute("System.FlagsAttribute")
    for type_ in assembly.types():
        for definition in (type_, *type_.fields, *type_.methods, *type_.properties):
            touch(definition)


def read_symbols(symbols):
    touch(symbols)
    for method in symbols.methods():
        touch(method)
    for document in symbols.documents[:3]:
        symbols.embedded_source(document)
        for line in (12, 27, 50, 61):
            symbols.resolve(document, line)


def read_damaged(image, symbols, *, definitions):
    """Reads all that can be read. The only error allowed is a SymbolError that names the file."""
    try:
        assembly = Assembly.from_bytes(image, "Damaged.exe", symbols)
        assert (assembly.symbols is None) != (assembly.symbols_problem is None)
        if assembly.symbols:
            read_symbols(assembly.symbols)
        if definitions:
            read_definitions(assembly)
    except SymbolError as error:
        assert "Damaged.exe" in str(error)
