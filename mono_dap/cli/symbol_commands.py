"""What each `mono-dap symbols` command does. A failure is a `SymbolError`."""

import gc
import io
import json
import os
import re
import sys
from argparse import Namespace
from collections.abc import Iterable
from typing import Any

from mono_dap.cli import symbol_dump
from mono_dap.cli.symbol_dump import method_name
from mono_dap.symbols import Assembly, MethodDef, SequencePoint, SymbolError
lazy from mono_dap.symbols.listing import list_method
lazy from mono_dap.symbols.mdb_writer import convert_to_mdb
lazy from mono_dap.symbols.paths import SourceMatcher
lazy from mono_dap.symbols.traces import Symbolicator


def _write(pieces: Iterable[str]) -> None:
    """In UTF-8 whatever the locale, and with the bytes of undecodable input restored."""
    assert isinstance(sys.stdout, io.TextIOWrapper)
    sys.stdout.reconfigure(encoding="utf-8", errors="surrogateescape", newline="", write_through=False)
    sys.stdout.writelines(pieces)


def dump(options: Namespace) -> None:
    gc.disable()  # All that is read stays in use, so collections would only take time.
    content = symbol_dump.describe(Assembly.open(options.app).require_symbols())
    _write([json.dumps(content), "\n"] if options.json else symbol_dump.text(content))


def _place(method: MethodDef, il_offset: int, point: SequencePoint) -> dict[str, Any]:
    place = {"token": method.token, "method": method_name(method)} | symbol_dump.point(point)
    return place | {"il_offset": il_offset}


def _place_text(place: dict[str, Any]) -> str:
    source = "hidden" if place["hidden"] else f"{place['document']}:{place['line']}:{place['column']}"
    return f"{place['token']:#010x}+{place['il_offset']:#x}  {place['method']}  {source}\n"


def resolve(options: Namespace) -> None:
    symbols, (path, line) = Assembly.open(options.app).require_symbols(), options.place
    documents = SourceMatcher().documents(os.path.abspath(path) if os.path.exists(path) else path, symbols)
    if not documents:
        raise SymbolError(f"{options.app} was not built from {path}; `symbols dump` lists its source files.")
    places = [
        _place(symbols.assembly.method(found.token), found.il_offset, found.point)
        for document in documents
        for found in symbols.resolve(document, line)
    ]
    if not places:
        raise SymbolError(f"{path}:{line} has no code in {options.app}; choose a line inside a method.")
    _write([json.dumps(places), "\n"] if options.json else map(_place_text, places))


def locate(options: Namespace) -> None:
    symbols, (token, offset) = Assembly.open(options.app).require_symbols(), options.place
    method = symbols.assembly.method(token)
    size = len(method.body.il) if method.body else 0
    if offset >= size:
        raise SymbolError(
            f"{method_name(method)} has {size:#x} bytes of IL, so no offset {offset:#x}; see `symbols il`."
        )
    lines = symbols.method(token)
    if not (point := lines and lines.point_at(offset)):
        raise SymbolError(f"{method_name(method)} has no source line at {offset:#x}; see `symbols il`.")
    place = _place(method, offset, point)
    _write([json.dumps(place), "\n"] if options.json else [_place_text(place)])


def il(options: Namespace) -> None:
    methods = _methods(Assembly.open(options.app), options.method)
    _write(("\n" if n else "") + list_method(each).text.rstrip("\n") + "\n" for n, each in enumerate(methods))


def _methods(assembly: Assembly, wanted: str | None) -> list[MethodDef]:
    if wanted and (token := re.fullmatch(r"(?:0[xX])?(0?6[0-9a-fA-F]{6})", wanted)):
        return [assembly.method(int(token[1], 16))]
    methods = [method for type_ in assembly.types() for method in type_.methods]
    if wanted is None:
        return methods
    ending = _dotted(wanted)
    if found := [each for each in methods if _dotted(method_name(each)).endswith(ending)]:
        return found
    raise SymbolError(f"{assembly.label} has no method {wanted}; give a token, Type.Method or a name.")


def _dotted(name: str) -> str:
    return "." + re.sub(r"::|[+/]", ".", re.sub(r"`\d+", "", name))


def symbolicate(options: Namespace) -> None:
    symbolicator = Symbolicator(map(Assembly.open, options.app))
    trace = io.TextIOWrapper(sys.stdin.buffer, "utf-8", "surrogateescape", newline="")
    _write(symbolicator.lines(trace))


def convert(options: Namespace) -> None:
    gc.disable()
    path = options.output or f"{options.app}.mdb"
    convert_to_mdb(Assembly.open(options.app), path, force=options.force)
    _write([f"Wrote {path}\n"])


ACTIONS = {action.__name__: action for action in (dump, resolve, locate, il, symbolicate, convert)}
