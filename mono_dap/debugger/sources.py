"""Matches the editor's files to the documents that symbols name."""

import os

from mono_dap.symbols import Document, Symbols


class Sources:
    def __init__(self) -> None:
        self._editor_paths: dict[Document, str] = {}

    def documents(self, path: str, symbols: Symbols) -> list[Document]:
        """The documents that are this file. Frames in them use this spelling of the path from now on."""
        real = os.path.realpath(path)
        named = symbols.documents_named(os.path.basename(real))
        found = [document for document in named if os.path.realpath(document.path) == real]
        self._editor_paths.update(dict.fromkeys(found, path))
        return found

    def path_of(self, document: Document) -> str:
        return self._editor_paths.get(document, document.path)
