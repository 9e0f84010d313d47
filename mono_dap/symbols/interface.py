"""The one interface that both symbol formats implement."""

from abc import ABC, abstractmethod
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import islice
from typing import Literal

from mono_dap.symbols import lines
from mono_dap.symbols.binary import Reader
from mono_dap.symbols.documents import file_name, searchable_name, unchanged_source
from mono_dap.symbols.model import (
    AnonymousScope,
    Await,
    Document,
    HoistedScope,
    Local,
    Location,
    Scope,
    ScopeVariable,
    SequencePoint,
)
lazy from mono_dap.symbols.assembly import Assembly

HIDDEN_LINE = 0xFEEFEE
_SPARE_POINTS = 1 << 16


class MethodSymbols(ABC):
    """The lines and variables of one method. What a format does not record is empty or None."""

    token: int

    @cached_property
    @abstractmethod
    def sequence_points(self) -> tuple[SequencePoint, ...]:
        """Every point, hidden ones too, in IL order."""

    @cached_property
    @abstractmethod
    def scopes(self) -> tuple[Scope, ...]:
        """The lexical blocks, each before those inside it."""

    def point_at(self, il_offset: int) -> SequencePoint | None:
        """The last point at or before an offset, hidden or not."""
        index = bisect_right(self.sequence_points, il_offset, key=lambda point: point.il_offset)
        return self.sequence_points[index - 1] if index else None

    @cached_property
    def locals(self) -> tuple[Local, ...]:
        """The locals of all scopes."""
        return tuple(local for scope in self.scopes for local in scope.locals)

    def locals_at(self, il_offset: int) -> list[Local]:
        """The locals in scope at an offset, outer ones first."""
        return [local for s in self.scopes if s.start <= il_offset < s.end for local in s.locals]

    @property
    def kickoff(self) -> int | None:
        """For a state machine's MoveNext, the token of the method that the user wrote."""
        return None

    @cached_property
    def hoisted_scopes(self) -> tuple[HoistedScope, ...]:
        """The scopes of a state machine's locals: the field `<name>5__N` has entry N - 1."""
        return ()

    @cached_property
    def awaits(self) -> tuple[Await, ...]:
        """The suspension points of an async method's MoveNext."""
        return ()

    @cached_property
    def catch_handler_offset(self) -> int | None:
        """Where the handler that the compiler wraps around an `async void` method starts."""
        return None

    @cached_property
    def scope_variables(self) -> tuple[ScopeVariable, ...]:
        """Where the method keeps the objects of `Symbols.anonymous_scopes`."""
        return ()


class Symbols(ABC):
    """The symbols of one assembly. `path` is None unless they came from a file of their own."""

    format: Literal["mdb", "portable-pdb"]

    def __init__(self, assembly: Assembly, path: str | None, is_embedded: bool, document_count: int):
        self.assembly, self.path, self.is_embedded = assembly, path, is_embedded
        self._document_count = document_count
        self._documents: dict[int, Document] = {}
        self._methods: dict[int, MethodSymbols | None] = {}
        self._named: dict[str, list[int]] = {}
        self._places: dict[Document, list[list[Location]]] = {}
        self._by_line: dict[Document, dict[int, list[Location]]] = {}
        self._points_left = assembly.image.size + _SPARE_POINTS

    @property
    @abstractmethod
    def matches_assembly(self) -> bool:
        """Whether the file's id is the one that the assembly asks for."""

    @abstractmethod
    def _read_document(self, number: int) -> Document: ...

    @abstractmethod
    def _read_method(self, token: int) -> MethodSymbols | None: ...

    @abstractmethod
    def _tokens(self) -> Iterable[int]:
        """At least the methods that have symbols, in order."""

    @abstractmethod
    def _tokens_in(self, number: int) -> Iterable[int]:
        """At least the methods that have a point in a document."""

    @abstractmethod
    def _documents_containing(self, text: bytes) -> Iterable[int]:
        """At least the documents whose file name, in lower case, contains some ASCII text."""

    @abstractmethod
    def name_text(self) -> bytes:
        """A part of the file, in lower case, in which the file name of every document occurs."""

    def limit_points[T](self, points: Iterable[T], reader: Reader) -> tuple[T, ...]:
        """Collects a method's points, as long as all methods together have no more than the IL can use.

        Any number of methods can name one long record, so the file's own size is no bound.
        """
        collected = tuple(islice(points, self._points_left + 1))
        if len(collected) > self._points_left:
            raise reader.error("there are more sequence points than the assembly has code for")
        self._points_left -= len(collected)
        return collected

    def document(self, number: int) -> Document:
        """A document by the number, from 1, that the file knows it by."""
        if number not in self._documents:
            self._documents[number] = self._read_document(number)
        return self._documents[number]

    @cached_property
    def documents(self) -> Sequence[Document]:
        """Every source file."""
        return tuple(self.document(number) for number in range(1, self._document_count + 1))

    def documents_named(self, file_name: str) -> list[Document]:
        """The documents with this last path component, after either slash and in any letter case."""
        return list(dict.fromkeys(map(self.document, self._numbers_named(file_name))))

    def _numbers_named(self, path: str) -> list[int]:
        name = file_name(path).lower()
        if name not in self._named:
            text = searchable_name(path)
            numbers = self._documents_containing(text) if text else range(1, self._document_count + 1)
            self._named[name] = [
                n for n in sorted(numbers) if file_name(self.document(n).path).lower() == name
            ]
        return self._named[name]

    def _numbers_of(self, document: Document) -> list[int]:
        return [number for number in self._numbers_named(document.path) if self.document(number) == document]

    def method(self, token: int) -> MethodSymbols | None:
        """The symbols of a method, if it has any."""
        if token not in self._methods:
            self._methods[token] = self._read_method(token)
        return self._methods[token]

    def methods(self) -> Iterator[MethodSymbols]:
        """Every method that has symbols, in token order."""
        return filter(None, map(self.method, self._tokens()))

    def places_in(self, document: Document) -> list[list[Location]]:
        """The visible statements of a document, as one list for each method, in IL order."""
        if document not in self._places:
            tokens = sorted(
                {token for number in self._numbers_of(document) for token in self._tokens_in(number)}
            )
            methods = (
                [
                    Location(method.token, p.il_offset, p)
                    for p in method.sequence_points
                    if not p.hidden and p.document == document
                ]
                for method in filter(None, map(self.method, tokens))
            )
            self._places[document] = [places for places in methods if places]
        return self._places[document]

    def resolve(
        self, document: Document, line: int, column: int | None = None, source_path: str | None = None
    ) -> list[Location]:
        """Every place in IL that a source position stands for, at most one in each method.

        A line without code moves to the next statement of the method around it; outside any
        method it gives nothing. With a column, only the statement at or after it counts.

        Symbols do not say where a signature starts. That is learnt from C# source that is embedded,
        or that has the right checksum and is at `source_path` (by default the document's own path).
        """
        methods = self.places_in(document)
        if document not in self._by_line:
            by_line = self._by_line[document] = {}
            for place in (place for method in methods for place in method):
                by_line.setdefault(place.point.line, []).append(place)
        on_line = self._by_line[document].get(line)
        if found := lines.resolve(self.assembly, [on_line] if on_line else methods, line, column):
            return found
        if not document.path.lower().endswith(".cs"):
            return []
        source = self.embedded_source(document) or unchanged_source(document, source_path or document.path)
        return lines.resolve_signature(self.assembly, methods, line, source)

    def embedded_source(self, document: Document) -> bytes | None:
        """The content of a document, if the compiler stored it with the symbols."""
        return None

    @cached_property
    def source_link(self) -> str | None:
        """The Source Link map, as JSON text."""
        return None

    @cached_property
    def anonymous_scopes(self) -> Mapping[int, AnonymousScope]:
        """The closures that an MDB describes, by id."""
        return {}
