"""Everything that a symbol file holds, as JSON data and as text."""

import json
import math
from collections.abc import Iterator
from typing import Any

from msgspec import to_builtins

from mono_dap.symbols import Constant, Document, Import, MethodDef, MethodSymbols, SequencePoint, Symbols
from mono_dap.symbols.trace_names import spell_type

Json = dict[str, Any]


def method_name(method: MethodDef) -> str:
    return f"{method.declaring_type.full_name}.{method.name}"


def describe(symbols: Symbols) -> Json:
    return {
        "format": symbols.format,
        "assembly": symbols.assembly.full_name,
        "mvid": symbols.assembly.mvid,
        "path": symbols.path,
        "embedded": symbols.is_embedded,
        "source_link": symbols.source_link,
        "documents": [_document(symbols, each) for each in symbols.documents],
        "methods": [_method(symbols.assembly.method(each.token), each) for each in symbols.methods()],
        "anonymous_scopes": to_builtins(list(symbols.anonymous_scopes.values())),
    }


def point(point: SequencePoint) -> Json:
    return {
        "il_offset": point.il_offset,
        "document": point.document.path,
        "line": point.line,
        "column": point.column,
        "end_line": point.end_line,
        "end_column": point.end_column,
        "hidden": point.hidden,
    }


def _document(symbols: Symbols, document: Document) -> Json:
    source = symbols.embedded_source(document)
    return {
        "path": document.path,
        "checksum_algorithm": document.checksum_algorithm,
        "checksum": document.checksum.hex(),
        "embedded_source_size": None if source is None else len(source),
    }


def _method(method: MethodDef, symbols: MethodSymbols) -> Json:
    scopes = symbols.scopes
    imports = dict.fromkeys(each for scope in scopes for each in scope.imports)
    return {
        "token": method.token,
        "name": method_name(method),
        "sequence_points": list(map(point, symbols.sequence_points)),
        "scopes": [{"start": scope.start, "end": scope.end} for scope in scopes],
        "locals": [to_builtins(each) | {"start": s.start, "end": s.end} for s in scopes for each in s.locals],
        "constants": [
            _constant(method, each) | {"start": s.start, "end": s.end} for s in scopes for each in s.constants
        ],
        "imports": [_import(method, each) for each in imports],
        "kickoff": symbols.kickoff,
        "catch_handler_offset": symbols.catch_handler_offset,
        "hoisted_scopes": to_builtins(symbols.hoisted_scopes),
        "awaits": to_builtins(symbols.awaits),
        "scope_variables": to_builtins(symbols.scope_variables),
    }


def _constant(method: MethodDef, constant: Constant) -> Json:
    value = constant.value
    fits_json = math.isfinite(value) if isinstance(value, float) else isinstance(value, int | str | None)
    return {
        "name": constant.name,
        "type": spell_type(constant.type, method),
        "value": value if fits_json else str(value),
        "tuple_names": constant.tuple_names,
    }


def _import(method: MethodDef, import_: Import) -> Json:
    fields = {
        "kind": import_.kind,
        "alias": import_.alias,
        "namespace": import_.namespace,
        "type": import_.type and spell_type(import_.type, method),
        "assembly": import_.assembly,
    }
    return {name: value for name, value in fields.items() if value is not None}


def text(content: Json) -> Iterator[str]:
    """The lines of what `describe` gave."""
    yield f"{content['assembly']}\nmvid {content['mvid']}\n"
    yield f"{content['format']} in {content['path'] or 'the assembly'}\n"
    if content["source_link"]:
        yield f"source link {content['source_link'].strip()}\n"
    for document in content["documents"]:
        yield f"document {_fields(document)}\n"
    for scope in content["anonymous_scopes"]:
        yield f"anonymous scope {_fields(scope)}\n"
    for method in content["methods"]:
        yield f"\n{method['token']:#010x} {method['name']}\n"
        document = None
        for each in method["sequence_points"]:
            if each["document"] != document:
                document = each["document"]
                yield f"  in {document}\n"
            span = "hidden" if each["hidden"] else "{line}:{column}-{end_line}:{end_column}".format_map(each)
            yield f"    IL_{each['il_offset']:04x}  {span}\n"
        if method["kickoff"]:
            yield f"  kickoff {method['kickoff']:#010x}\n"
        if method["catch_handler_offset"] is not None:
            yield f"  catch handler IL_{method['catch_handler_offset']:04x}\n"
        for key in (
            "scopes",
            "locals",
            "constants",
            "imports",
            "hoisted_scopes",
            "awaits",
            "scope_variables",
        ):
            for each in method[key]:
                yield f"  {key[:-1].replace('_', ' ')} {_fields(each)}\n"


def _fields(record: Json) -> str:
    shown = {k: v for k, v in record.items() if k == "value" or (v is not False and v not in (None, "", ()))}
    return " ".join(
        f"{name}={value if isinstance(value, str) and name != 'value' else json.dumps(value)}"
        for name, value in shown.items()
    )
