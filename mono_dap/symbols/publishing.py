"""Writes a symbol file that the user has asked for."""

import os
from contextlib import suppress

from mono_dap.symbols.binary import SymbolError


def check_destination(path: str, *, force: bool) -> None:
    if os.path.lexists(path) and not force:
        raise SymbolError(f"{path} exists already; pass --force to replace it.")
    if os.path.exists(path) and not os.path.isfile(path):
        raise SymbolError(f"{path} is not a regular file; choose another with --output.")


def publish(path: str, data: bytes, *, force: bool) -> None:
    """The file appears whole or not at all, and a debugger that has the old one mapped keeps that."""
    draft = os.path.join(os.path.dirname(path), f".{os.urandom(16).hex()}.tmp")
    try:
        with open(draft, "xb") as file:
            file.write(data)
        # Unlike a rename, a link fails if the file has appeared in the meantime.
        (os.replace if force else os.link)(draft, path)
    except OSError as error:
        raise SymbolError(f"Cannot write {path} ({error.strerror}); choose another with --output.") from error
    finally:
        with suppress(OSError):
            os.unlink(draft)
