"""An assembly: its identity, its definitions by token or name, and its symbols."""

import builtins
import mmap
import os
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Any
lazy import hashlib

from mono_dap.symbols.attributes import Attribute, attribute_name, attributes_of
from mono_dap.symbols.binary import Data, SymbolError, map_file, read_file
from mono_dap.symbols.definitions import FieldDef, MethodDef, TypeDef
from mono_dap.symbols.discovery import find_symbols
from mono_dap.symbols.interface import Symbols
from mono_dap.symbols.metadata import Metadata
from mono_dap.symbols.pe import Image
from mono_dap.symbols.schema import HAS_ATTRIBUTE, IMPLEMENTATION, NUMBERS, token_of
from mono_dap.symbols.signatures import Signatures

_VISIBILITY_MASK, _FIRST_NESTED_VISIBILITY = 0x7, 0x2
_DISABLE_OPTIMIZATIONS = 0x100


class Assembly:
    """A managed .exe or .dll. Make one with `open` or `from_bytes`."""

    def __init__(
        self, data: Data, label: str, path: str | None, search_paths: Iterable[str], symbols: bytes | None
    ):
        self.label, self.path = label, path
        self._mappings = [data] if isinstance(data, mmap.mmap) else []
        self.image = Image(data, label)
        self.metadata = Metadata(self.image.metadata)
        self.signatures = Signatures(self.metadata)
        self.mvid = self.metadata.guid(self.metadata["Module"].cell(1, "Mvid"))
        self._search_paths, self._given_symbols = tuple(search_paths), symbols
        self._definitions: dict[int, Any] = {}

    @classmethod
    def open(cls, path: str, search_paths: Iterable[str] = (), *, mapped: bool = False) -> Assembly:
        """Reads a file. Its symbols are sought beside it, then in the folders of `search_paths`.

        With `mapped`, both are read only as they are used, so neither may be overwritten meanwhile.
        """
        path = os.fspath(path)
        return cls(map_file(path) if mapped else read_file(path), path, path, search_paths, None)

    @classmethod
    def from_bytes(
        cls, image: bytes, label: str, symbols: bytes | None = None, search_paths: Iterable[str] = ()
    ) -> Assembly:
        """Reads an image, perhaps with its Portable PDB or MDB. `label` names it in errors.

        Symbols are also sought in the folders of `search_paths`, by the module's own file name.
        """
        return cls(image, label, None, search_paths, symbols)

    def load_file(self, path: str) -> Data:
        """A file that belongs with the assembly, and is mapped if that is."""
        data = map_file(path) if self._mappings else read_file(path)
        if isinstance(data, mmap.mmap):
            self._mappings.append(data)
        return data

    def close(self) -> None:
        """Lets go of mapped files at once. Nothing may be read afterwards."""
        for mapping in self._mappings:
            mapping.close()

    def __repr__(self) -> str:
        return f"<Assembly {self.label}>"

    @cached_property
    def name(self) -> str:
        """The simple name; for a module without a manifest, its file name."""
        table = self.metadata["Assembly"]
        return self.metadata.string(table.cell(1, "Name")) if table.count else self.module_name

    @cached_property
    def module_name(self) -> str:
        """The file name that the compiler gave it."""
        return self.metadata.string(self.metadata["Module"].cell(1, "Name"))

    @cached_property
    def version(self) -> str:
        """The version, such as "4.0.0.0"."""
        table = self.metadata["Assembly"]
        return ".".join(map(str, table.row(1)[1:5] if table.count else (0, 0, 0, 0)))

    @cached_property
    def full_name(self) -> str:
        """The name with version, culture and public key token."""
        table = self.metadata["Assembly"]
        if not table.count:
            return self.name
        culture = self.metadata.string(table.cell(1, "Culture")) or "neutral"
        key_token = "null"
        if key := self.metadata.blob(table.cell(1, "Key"), "the public key").rest():
            key_token = hashlib.sha1(key, usedforsecurity=False).digest()[:-9:-1].hex()
        return f"{self.name}, Version={self.version}, Culture={culture}, PublicKeyToken={key_token}"

    @property
    def entry_point(self) -> int | None:
        """The token of Main."""
        token = self.image.entry_point
        return token if token >> 24 == NUMBERS["MethodDef"] else None

    @cached_property
    def attributes(self) -> tuple[Attribute, ...]:
        return attributes_of(self, "Assembly", 1)

    @cached_property
    def references(self) -> tuple[str, ...]:
        """The simple names of the assemblies that this one refers to."""
        return tuple(map(self.metadata.string, self.metadata["AssemblyRef"].column("Name")))

    @cached_property
    def is_optimized(self) -> bool:
        """Whether the compiler optimized the IL, so that some lines and locals are gone."""
        for attribute in self.attributes:
            if attribute.name == "System.Diagnostics.DebuggableAttribute":
                match attribute.arguments:
                    case (int(modes),):
                        return not modes & _DISABLE_OPTIMIZATIONS
                    case (_, optimizer_disabled):
                        return not optimizer_disabled
        return True

    def type(self, token: int) -> TypeDef:
        return self._definition(TypeDef, token)

    def method(self, token: int) -> MethodDef:
        return self._definition(MethodDef, token)

    def field(self, token: int) -> FieldDef:
        return self._definition(FieldDef, token)

    def _definition[D: (TypeDef, MethodDef, FieldDef)](self, kind: builtins.type[D], token: int) -> D:
        if token >> 24 != NUMBERS[kind.table] or not 1 <= token & 0xFFFFFF <= self.metadata[kind.table].count:
            raise SymbolError(
                f"{self.label} has no {kind.table} {token:#010x}; it may be corrupt or rebuilt."
            )
        if token not in self._definitions:
            self._definitions[token] = kind(self, token & 0xFFFFFF)
        definition: D = self._definitions[token]
        return definition

    def types(self) -> Iterator[TypeDef]:
        """Every type, `<Module>` and nested ones too."""
        return (self.type(token_of("TypeDef", row + 1)) for row in range(self.metadata["TypeDef"].count))

    def find_type(self, namespace: str, name: str) -> TypeDef | str | None:
        """A top-level type by its metadata name, or the simple name of the assembly it is forwarded to."""
        if row := self._top_level_rows.get((namespace, name)):
            return self.type(token_of("TypeDef", row))
        return self._forwarders.get((namespace, name))

    def find_nested(self, namespace: str, outermost: str, inner: Iterable[str]) -> TypeDef | None:
        """A type that is defined here, by its metadata name and those of the types around it."""
        found = self.find_type(namespace, outermost)
        return found.descendant(inner) if isinstance(found, TypeDef) else None

    @cached_property
    def namespaces(self) -> frozenset[str]:
        """The namespaces that directly hold a type that is defined or forwarded here."""
        return frozenset(namespace for namespace, _ in (*self._top_level_rows, *self._forwarders))

    def types_in(self, namespace: str) -> list[TypeDef]:
        """The top-level types of a namespace."""
        rows = (row for (home, _), row in self._top_level_rows.items() if home == namespace)
        return [self.type(token_of("TypeDef", row)) for row in rows]

    def methods_named(self, name: str) -> list[MethodDef]:
        """Every method of this name, in whichever type."""
        rows = (row for at in self.metadata.offsets_of(name) for row in self._method_rows.get(at, ()))
        return [self.method(token_of("MethodDef", row)) for row in sorted(rows)]

    @cached_property
    def _method_rows(self) -> dict[int, list[int]]:
        """By the offset of their name, since decoding every name would take ten times as long."""
        rows: dict[int, list[int]] = {}
        for row, offset in enumerate(self.metadata["MethodDef"].column("Name"), 1):
            rows.setdefault(offset, []).append(row)
        return rows

    def types_with_attribute(self, full_name: str) -> list[TypeDef]:
        """The types that carry an attribute."""
        table = self.metadata["CustomAttribute"]
        constructors = table.column("Type")
        wanted = {coded for coded in set(constructors) if attribute_name(self, coded) == full_name}
        parents = [p for p, c in zip(table.column("Parent"), constructors, strict=True) if c in wanted]
        owners = map(HAS_ATTRIBUTE.decode, dict.fromkeys(parents))
        return [self.type(token_of(kind, row)) for kind, row in owners if kind == "TypeDef"]

    def _qualified_names(self, table: str) -> Iterator[tuple[str, str]]:
        rows, string = self.metadata[table], self.metadata.string
        offsets = rows.column("Namespace")
        namespaces = {offset: string(offset) for offset in set(offsets)}
        return zip(map(namespaces.__getitem__, offsets), map(string, rows.column("Name")), strict=True)

    @cached_property
    def _top_level_rows(self) -> dict[tuple[str, str], int]:
        types = zip(self._qualified_names("TypeDef"), self.metadata["TypeDef"].column("Flags"), strict=True)
        return {
            name: row
            for row, (name, flags) in enumerate(types, 1)
            if flags & _VISIBILITY_MASK < _FIRST_NESTED_VISIBILITY
        }

    @cached_property
    def _forwarders(self) -> dict[tuple[str, str], str]:
        homes = map(IMPLEMENTATION.decode, self.metadata["ExportedType"].column("Implementation"))
        return {
            name: self.signatures.assembly_name(row)
            for name, (table, row) in zip(self._qualified_names("ExportedType"), homes, strict=True)
            if table == "AssemblyRef"
        }

    @cached_property
    def nested_rows(self) -> dict[int, list[int]]:
        """The TypeDef rows directly inside each TypeDef row."""
        table = self.metadata["NestedClass"]
        rows: dict[int, list[int]] = {}
        for nested, enclosing in zip(table.column("Nested"), table.column("Enclosing"), strict=True):
            rows.setdefault(enclosing, []).append(nested)
        return rows

    @cached_property
    def property_map_rows(self) -> dict[int, int]:
        """The PropertyMap row of each TypeDef row that has one. That table need not be sorted."""
        return {parent: row for row, parent in enumerate(self.metadata["PropertyMap"].column("Parent"), 1)}

    @cached_property
    def _symbols_or_problem(self) -> Symbols | str:
        return find_symbols(self, self._given_symbols, self._search_paths)

    @property
    def symbols(self) -> Symbols | None:
        """The symbols whose id matches this assembly. If there are none, `symbols_problem` says why."""
        return found if isinstance(found := self._symbols_or_problem, Symbols) else None

    @property
    def symbols_problem(self) -> str | None:
        """One sentence with the cause and the fix, when `symbols` is None."""
        return found if isinstance(found := self._symbols_or_problem, str) else None

    def require_symbols(self) -> Symbols:
        """`symbols`, or a `SymbolError` that says why there are none."""
        if isinstance(found := self._symbols_or_problem, str):
            raise SymbolError(found)
        return found
