"""Which file on this machine a symbol file's document is, and the other way round.

A document whose own path, or its path under the user's map, exists is that file and no other. Any other
document is the file that resembles it most: first by checksum, then by the longest common path suffix.
"""

import os
import re
from collections.abc import Iterable, Iterator, Mapping

from mono_dap.symbols.binary import SymbolError
from mono_dap.symbols.documents import is_unchanged
from mono_dap.symbols.interface import Symbols
from mono_dap.symbols.model import Document

_Rank = tuple[bool, int]


class AmbiguousSource(SymbolError):
    """A file resembles several documents equally."""


class SourceMatcher:
    def __init__(self, file_map: Mapping[str, str] = {}) -> None:
        """`file_map` leads from folders as they were at build time to folders here."""
        pairs = [(_folded(built), local) for built, local in file_map.items()]
        self._map = sorted(pairs, key=lambda pair: -len(pair[0]))

    def documents(self, path: str, symbols: Symbols) -> list[Document]:
        """The documents that a file stands for. There are several only if one file was recorded twice."""
        named = list(dict.fromkeys(each for name in aliases(path) for each in symbols.documents_named(name)))
        if not named:
            return []
        real = os.path.realpath(path)
        homes = {document: self.home(document) for document in named}
        if exact := [
            d for d, home in homes.items() if d.path == path or (home and os.path.realpath(home) == real)
        ]:
            return exact
        # A path that names no file, such as a bare name on a command line, can mean any document.
        exists = os.path.isfile(path)
        ranks = {d: _rank(d, path) for d in named if not (exists and homes[d])}
        folders = [os.path.dirname(os.path.abspath(path))] if exists else []
        ranks = {
            d: rank
            for d, rank in ranks.items()
            if all(_rank(d, other) <= rank for other in _near(d, folders))
        }
        best = [document for document, rank in ranks.items() if rank == max(ranks.values())]
        if len({tuple(_parts(document.path)) for document in best}) > 1:
            listed = " and ".join(document.path for document in best[:4])
            raise AmbiguousSource(f"{path} could be {listed}: say which with sourceFileMap or a longer path.")
        return best

    def home(self, document: Document) -> str | None:
        """The file at the document's own path, after mapping, if there is one."""
        parts = _parts(document.path)
        for prefix, local in self._map:
            if _folded(document.path)[: len(prefix)] == prefix:
                return _find_below(local, parts[len(prefix) :], ignore_case=True)
        return document.path if os.path.isabs(document.path) and os.path.isfile(document.path) else None

    def locate(self, document: Document, folders: Iterable[str] = ()) -> str | None:
        """The document's file, sought at its home and around some folders, and spelled as they spell it."""
        found = list(dict.fromkeys(_near(document, folders)))
        if home := self.home(document):
            return next((path for path in found if os.path.samefile(path, home)), home)
        best = max(found, key=lambda path: _rank(document, path), default=None)
        # Its name alone is too little to go by, unless that is all the document has.
        enough = (False, min(2, len(_parts(document.path))))
        return best if best and _rank(document, best) >= enough else None


def aliases(path: str) -> list[str]:
    """A path and, if it is a link, its target. A document may have the file name of either."""
    return [path, os.path.realpath(path)] if os.path.islink(path) else [path]


def _parts(path: str) -> list[str]:
    return [
        part for part in os.path.normpath(path.replace("\\", "/")).split("/") if part not in ("", ".", "..")
    ]


def _folded(path: str) -> list[str]:
    return _parts(path.casefold())


def _rank(document: Document, path: str) -> _Rank:
    ours, theirs = _folded(path)[::-1], _folded(document.path)[::-1]
    common = next(
        (n for n, (a, b) in enumerate(zip(ours, theirs, strict=False)) if a != b), min(len(ours), len(theirs))
    )
    return bool(is_unchanged(document, path)), common


def _near(document: Document, folders: Iterable[str]) -> Iterator[str]:
    """The files that some tail of the document's path leads to, from the folders or any above them."""
    parts = _parts(document.path)
    from_windows = bool(re.search(r"^[A-Za-z]:|\\", document.path))
    seen = set()
    for folder in folders:
        while folder not in seen:
            seen.add(folder)
            for start in range(len(parts)):
                if found := _find_below(folder, parts[start:], ignore_case=from_windows):
                    yield found
            folder = os.path.dirname(folder)


def _find_below(folder: str, parts: list[str], *, ignore_case: bool) -> str | None:
    path = folder
    for part in parts:
        if not os.path.exists(os.path.join(path, part)):
            if not (ignore_case and os.path.isdir(path) and os.access(path, os.R_OK)):
                return None
            part = next((name for name in os.listdir(path) if name.casefold() == part.casefold()), part)
        path = os.path.join(path, part)
    return path if os.path.isfile(path) else None
