"""A document's file name, and whether a file holds the text that was compiled."""

import codecs
import re
from functools import lru_cache
lazy import hashlib

from mono_dap.symbols.binary import MAX_SOURCE_BYTES, SymbolError, read_file
from mono_dap.symbols.model import Document


def file_name(path: str) -> str:
    """The last component of a path that may have been recorded on Windows."""
    return path.replace("\\", "/").rpartition("/")[2]


@lru_cache(maxsize=1024)
def searchable_name(path: str) -> bytes:
    """The longest stretch of a file name that can be put in lower case without decoding, which is ASCII."""
    return max(re.split(r"[^ -~]", file_name(path)), key=len).lower().encode()


def is_unchanged(document: Document, path: str) -> bool | None:
    """Whether a file is what was compiled, apart from line ends and a BOM. None if there is no telling."""
    return _compare(document, path)[0]


def unchanged_source(document: Document, path: str) -> bytes:
    """The content of a file that `is_unchanged`, else nothing."""
    is_same, content = _compare(document, path)
    return content if is_same else b""


def _compare(document: Document, path: str) -> tuple[bool | None, bytes]:
    if not ((algorithm := document.checksum_algorithm) and any(document.checksum)):
        return None, b""
    try:
        content = read_file(path, MAX_SOURCE_BYTES)
    except SymbolError:
        return None, b""
    plain = content.removeprefix(codecs.BOM_UTF8).replace(b"\r\n", b"\n")
    forms = (bom + plain.replace(b"\n", end) for bom in (b"", codecs.BOM_UTF8) for end in (b"\n", b"\r\n"))
    is_same = any(
        hashlib.new(algorithm, form, usedforsecurity=False).digest() == document.checksum
        for group in ([content], forms)
        for form in group
    )
    return is_same, content
