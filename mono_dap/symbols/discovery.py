"""Finds the symbols that belong to an assembly, or says why there are none."""

import os
from collections.abc import Callable, Iterator
from functools import partial

from mono_dap.symbols.binary import Data, Reader, SymbolError
from mono_dap.symbols.interface import Symbols
from mono_dap.symbols.metadata import SIGNATURE, Metadata
lazy from mono_dap.symbols.assembly import Assembly
lazy from mono_dap.symbols.mdb import Mdb
lazy from mono_dap.symbols.portable_pdb import PortablePdb

_WINDOWS_PDB = b"Microsoft C/C++"
_WINDOWS_FIX = "which Mono cannot use; rebuild with -debug:portable or <DebugType>portable</DebugType>."


def find_symbols(assembly: Assembly, given: bytes | None, search_paths: tuple[str, ...]) -> Symbols | str:
    """The first symbols that match, or else what was wrong with the first that were tried."""
    problems = []
    for load in _candidates(assembly, given, search_paths):
        try:
            if symbols := load():
                return symbols
        except SymbolError as error:
            problems.append(str(error))
    return problems[0] if problems else _absence(assembly)


def _candidates(
    assembly: Assembly, given: bytes | None, search_paths: tuple[str, ...]
) -> Iterator[Callable[[], Symbols | None]]:
    """Mono's order: the assembly itself, then a Portable PDB, then an MDB."""
    yield partial(_embedded, assembly)
    if given:
        yield partial(_parse, assembly, given, f"The symbol file of {assembly.label}", None)
    for home in _homes(assembly, search_paths):
        stem = home[:-4] if home.lower().endswith((".exe", ".dll")) else home
        for path in (stem + ".pdb", home + ".mdb"):
            if os.path.isfile(path):
                yield partial(_from_file, assembly, path)


def _homes(assembly: Assembly, search_paths: tuple[str, ...]) -> Iterator[str]:
    own = assembly.path
    if own:
        yield own
    # Mono follows a symbolic link, such as those into the GAC, before it looks for symbols.
    linked = [os.path.realpath(own)] if own and os.path.islink(own) else []
    name = os.path.basename(own or assembly.module_name)
    others = dict.fromkeys((*linked, *(os.path.join(folder, name) for folder in search_paths)))
    yield from (home for home in others if home != own)


def _embedded(assembly: Assembly) -> Symbols | None:
    metadata = assembly.metadata
    if not metadata["Document"].count:
        data = assembly.image.embedded_pdb()
        if data is None:
            return None
        metadata = Metadata(Reader(data, f"The PDB embedded in {assembly.label}", "the header"))
    return _checked(PortablePdb(assembly, metadata, None, is_embedded=True), metadata.label)


def _from_file(assembly: Assembly, path: str) -> Symbols:
    return _parse(assembly, assembly.load_file(path), path, path)


def _parse(assembly: Assembly, data: Data, label: str, path: str | None) -> Symbols:
    reader = Reader(data, label, "the header")
    head = data[: len(_WINDOWS_PDB)]
    if head == _WINDOWS_PDB:
        raise SymbolError(f"{label} is a Windows PDB, {_WINDOWS_FIX}")
    if head.startswith(SIGNATURE):
        return _checked(PortablePdb(assembly, Metadata(reader), path, is_embedded=False), label)
    return _checked(Mdb(assembly, reader, path), label)


def _checked(symbols: Symbols, label: str) -> Symbols:
    if not symbols.matches_assembly:
        name = os.path.basename(symbols.assembly.label)
        raise SymbolError(
            f"{label} does not match {name}, as it is from another build; rebuild both together."
        )
    return symbols


def _absence(assembly: Assembly) -> str:
    if assembly.image.wants_windows_pdb():
        return f"{assembly.label} has no symbols: it was built for a Windows PDB, {_WINDOWS_FIX}"
    return (
        f"{assembly.label} has no symbols; build it with `mcs -debug` or `csc -debug:portable` "
        "and keep the .mdb or .pdb file beside it."
    )
