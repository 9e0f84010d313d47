"""What the user reads for a piece of code: a file, source embedded in the symbols, or an IL listing."""

import os
from collections.abc import Mapping, Sequence
from functools import lru_cache

from msgspec import Struct

from mono_dap.debugger.frame_names import shown_point
from mono_dap.debugger.notices import Notify, Output
from mono_dap.engine.errors import DebugError
from mono_dap.engine.interface import ManagedFrame
from mono_dap.engine.modules import Module
from mono_dap.engine.types import Method
from mono_dap.symbols import Assembly, Document, Location, MethodDef, SequencePoint
from mono_dap.symbols.documents import file_name, is_unchanged
from mono_dap.symbols.paths import SourceMatcher, aliases
lazy from mono_dap.symbols.listing import Listing, list_method


class Served(Struct, frozen=True):
    """Text that only we can give: a method's listing or an embedded document. Valid in any session."""

    name: str
    module: str
    mvid: str
    token: int = 0
    document: str = ""


Source = str | Served
"""A file goes by its path as the editor spells it."""


class Place(Struct, frozen=True):
    source: Source
    point: SequencePoint


@lru_cache(maxsize=256)
def listing_of(method: MethodDef) -> Listing:
    return list_method(method)


class Sources:
    def __init__(self, notify: Notify) -> None:
        self.edited: set[Source] = set()
        """The files that are no longer what was compiled."""
        self._notify = notify
        self._matcher = SourceMatcher()
        self._editor_folders: dict[str, None] = {}
        self._project_folders: Sequence[str] = ()
        self._vetted: set[Module] = set()
        self._named_by_editor: dict[Document, str] = {}
        self._found: dict[tuple[Module, Document], tuple[Source | None, bool]] = {}
        """Each with whether it was searched for."""

    def configure(self, file_map: Mapping[str, str], project_folders: Sequence[str]) -> None:
        """Begins a run, before which the program may have been rebuilt."""
        self.edited.clear()
        self._matcher = SourceMatcher(file_map)
        self._project_folders = project_folders
        self._found.clear()

    # From the editor to the code

    def may_be_in(self, source: Source, module: Module) -> bool:
        """False only if the module has nothing of that name. Finding that out leaves the module unread."""
        if isinstance(source, Served):
            return _assembly_of(source, module) is not None
        if (folder := os.path.dirname(source)) not in self._editor_folders and os.path.isabs(folder):
            self._editor_folders[folder] = None
            self._found.clear()
        return (outline := module.outline) is not None and any(map(outline.may_have, aliases(source)))

    def documents(self, source: Source, module: Module) -> list[Document]:
        """The module's documents that a source is. Frames in them use this spelling from now on."""
        if not self.may_be_in(source, module) or (symbols := module.symbols) is None:
            return []
        if isinstance(source, Served):
            return [each for each in symbols.documents_named(source.document) if each.path == source.document]
        documents = self._matcher.documents(source, symbols)
        for document in documents:
            self._named_by_editor[document] = source
            self._check(document, source, module)
        return documents

    def resolve(
        self, source: Source, module: Module, spots: Sequence[tuple[int, int | None]]
    ) -> list[list[Location]] | None:
        """The places that each line and column stands for, or None if the module does not have the source."""
        if isinstance(source, Served) and source.token:
            if (assembly := _assembly_of(source, module)) is None:
                return None
            points = [listing_of(assembly.method(source.token)).resolve(line) for line, _ in spots]
            return [[Location(source.token, point.il_offset, point)] if point else [] for point in points]
        documents, symbols = self.documents(source, module), module.symbols
        if not documents or symbols is None:
            return None
        path = source if isinstance(source, str) else None
        return [
            [place for each in documents for place in symbols.resolve(each, *spot, path)] for spot in spots
        ]

    def statements_between(
        self, source: Source, module: Module, first: int, last: int
    ) -> list[SequencePoint]:
        """The places where a breakpoint can be that start on these lines."""
        if isinstance(source, Served) and source.token:
            assembly = _assembly_of(source, module)
            listing = listing_of(assembly.method(source.token)) if assembly else None
            points = [listing.point_at(offset) for offset in listing.stops] if listing else []
        else:
            documents = self.documents(source, module)
            methods = (m for d in documents if module.symbols for m in module.symbols.places_in(d))
            points = [place.point for method in methods for place in method]
        return [point for point in points if first <= point.line <= last]

    def namesake(self, source: Source, module: Module) -> str | None:
        """The path of another file of the same name from which the module was built."""
        named = module.symbols.documents_named(source) if module.symbols and isinstance(source, str) else []
        return named[0].path if named else None

    def content(self, source: Served, modules: Sequence[Module]) -> str:
        for module in modules:
            if assembly := _assembly_of(source, module):
                if source.token:
                    return listing_of(assembly.method(source.token)).text
                for document in self.documents(source, module):
                    if assembly.symbols and (data := assembly.symbols.embedded_source(document)) is not None:
                        return data.decode("utf-8-sig", "replace")
        raise DebugError(f"{source.name} belongs to {source.module}, which is not loaded.")

    # From the code to the editor

    def of_document(self, module: Module, document: Document, *, search: bool = True) -> Source | None:
        """The source that shows a document, if there is one. `search` also looks around the project."""
        if path := self._named_by_editor.get(document):
            return path
        known = self._found.get((module, document))
        if known is None or (search and not known[1]):
            folders = [*self._editor_folders, *self._project_folders, os.path.dirname(module.path or "/")]
            path = self._matcher.locate(document, folders if search else ())
            symbols = module.symbols
            found: Source | None = path
            if symbols and not (path and is_unchanged(document, path)) and symbols.embedded_source(document):
                name = file_name(document.path)
                found = Served(name, module.name, symbols.assembly.mvid, document=document.path)
            elif path:
                self._check(document, path, module)
            known = self._found[module, document] = found, search
        return known[0]

    def statement(self, frame: ManagedFrame, *, search: bool = True) -> Place | None:
        """Where a frame is, unless that is code which the compiler hides."""
        method = frame.method
        point = method.symbols.point_at(frame.il_offset) if method.symbols else None
        if method.module.symbols and (point is None or point.hidden):
            return None
        return self._place(method, point, frame.il_offset, search)

    def nearest(self, frame: ManagedFrame, *, search: bool = True) -> Place | None:
        """Where to show a frame."""
        return self._place(frame.method, shown_point(frame), frame.il_offset, search)

    def _place(
        self, method: Method, point: SequencePoint | None, il_offset: int, search: bool
    ) -> Place | None:
        if point and (source := self.of_document(method.module, point.document, search=search)):
            return Place(source, point)
        return listing_place(method, il_offset)

    def warn_if_optimized(self, module: Module) -> None:
        if module not in self._vetted:
            self._vetted.add(module)
            if module.assembly and module.assembly.is_optimized:
                text = f"{module.name} was built with optimizations, so some lines and variables are gone. "
                self._notify(Output("console", text + "Rebuild it with -optimize- or as Debug.\n"))

    def _check(self, document: Document, path: str, module: Module) -> None:
        self.warn_if_optimized(module)
        if path not in self.edited and is_unchanged(document, path) is False:
            self.edited.add(path)
            text = f"{path} has changed since {module.name} was built, so its lines may be off. Rebuild it.\n"
            self._notify(Output("console", text))


def listing_place(method: Method, il_offset: int) -> Place | None:
    definition = method.definition
    if definition.body is None:
        return None
    listing = listing_of(definition)
    source = Served(listing.document.path, method.module.name, definition.assembly.mvid, method.token)
    return Place(source, listing.point_at(il_offset))


def stopping_offsets(method: Method) -> Sequence[int]:
    """The start of each statement or, without symbols, each place where the runtime can break."""
    if method.module.symbols is None:
        return listing_of(method.definition).stops
    return [
        point.il_offset
        for point in (method.symbols.sequence_points if method.symbols else ())
        if not point.hidden
    ]


def _assembly_of(source: Served, module: Module) -> Assembly | None:
    if module.name == source.module and module.assembly and module.assembly.mvid == source.mvid:
        return module.assembly
    return None
