"""The blobs of a Portable PDB that refer to the assembly's types: imports and local constants."""

from collections.abc import Iterator
from typing import Literal
lazy from decimal import Decimal

from mono_dap.symbols.binary import Reader
from mono_dap.symbols.metadata import Metadata
from mono_dap.symbols.model import Import
from mono_dap.symbols.signatures import (
    PRIMITIVES,
    ElementType,
    NamedSig,
    Signatures,
    TypeSig,
    read_constant,
    skip_modifiers,
)

# What each kind of import is, and the fields that follow it, which always come in the order of read_imports.
_IMPORTS: dict[int, tuple[Literal["namespace", "type", "assembly", "xml"], set[str]]] = {
    1: ("namespace", {"namespace"}),
    2: ("namespace", {"assembly", "namespace"}),
    3: ("type", {"type"}),
    4: ("xml", {"alias", "namespace"}),
    5: ("assembly", {"alias"}),
    6: ("assembly", {"alias", "assembly"}),
    7: ("namespace", {"alias", "namespace"}),
    8: ("namespace", {"alias", "assembly", "namespace"}),
    9: ("type", {"alias", "type"}),
}


def read_imports(metadata: Metadata, blob: int, signatures: Signatures) -> Iterator[Import]:
    """The imports of one scope."""
    reader = metadata.blob(blob, "an import scope")

    def text() -> str:
        name = metadata.blob(reader.compressed(), "an imported name")
        return name.text(name.remaining)

    while reader.remaining:
        code = reader.compressed()
        if code not in _IMPORTS:
            raise reader.error(f"no import has kind {code}")
        kind, fields = _IMPORTS[code]
        yield Import(
            kind,
            alias=text() if "alias" in fields else None,
            assembly=signatures.assembly_name(reader.compressed()) if "assembly" in fields else None,
            namespace=text() if "namespace" in fields else None,
            type=signatures.coded(reader.compressed()) if "type" in fields else None,
        )


def read_local_constant(reader: Reader, signatures: Signatures) -> tuple[TypeSig, object]:
    """The type and value of a local constant."""
    code = skip_modifiers(reader)
    if code in (ElementType.CLASS, ElementType.VALUETYPE):
        type_ = signatures.coded(reader.compressed(), code == ElementType.VALUETYPE)
        name = type_.full_name if isinstance(type_, NamedSig) and reader.remaining else None
        if name == "System.Decimal":
            return type_, _decimal(reader)
        return type_, reader.number("q") if name == "System.DateTime" else None
    # A null string is one byte, which no UTF-16 text is.
    if code == ElementType.OBJECT or (code == ElementType.STRING and reader.remaining == 1):
        return PRIMITIVES[code], None
    value = read_constant(reader, code)
    is_enum = reader.remaining and code != ElementType.STRING
    return signatures.coded(reader.compressed(), True) if is_enum else PRIMITIVES[code], value


def _decimal(reader: Reader) -> object:
    sign_and_scale, digits = reader.byte(), int.from_bytes(reader.take(12), "little")
    return Decimal(f"{'-' if sign_and_scale & 0x80 else ''}{digits}E-{sign_and_scale & 0x7F}")
