"""Write an ELF file with which plain gdb can debug the compiled code of a running Mono process."""

import argparse
import gc
import os
import sys
from contextlib import suppress


def declare(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--pid", required=True, type=int, metavar="N", help="the process; it is only read")
    parser.add_argument("-o", "--output", required=True, metavar="FILE", help="for gdb's add-symbol-file")
    parser.add_argument("--force", action="store_true", help="replace the file if it exists")
    parser.add_argument(
        "--symbol-search-path",
        action="append",
        default=[],
        metavar="FOLDER",
        help="where else to look for assemblies and their symbols; may be repeated",
    )


def execute(options: argparse.Namespace) -> int:
    from mono_dap.engine.errors import DebugError
    from mono_dap.engine.native.dwarf.snapshot import take

    gc.disable()  # All that is read stays in use, so collections would only take time.
    path = options.output
    try:
        if os.path.lexists(path) and not options.force:
            raise DebugError(f"{path} exists already; pass --force to replace it.")
        if os.path.exists(path) and not os.path.isfile(path):
            raise DebugError(f"{path} is not a regular file; choose another with --output.")
        snapshot = take(options.pid, tuple(options.symbol_search_path))
        try:
            _publish(path, snapshot.content, options.force)
        except OSError as error:
            raise DebugError(
                f"Cannot write {path} ({error.strerror}); choose another with --output."
            ) from None
    except DebugError as error:
        print(f"mono-dap: {error}", file=sys.stderr)
        return 1
    for note in snapshot.notes:
        print(f"mono-dap: {note}", file=sys.stderr)
    summary = (
        f"Wrote {path}: {snapshot.functions} functions, {snapshot.with_lines} with lines,"
        f" {snapshot.with_variables} with variables.\n"
    )
    sys.stdout.buffer.write(os.fsencode(summary))
    return 0


def _publish(path: str, content: bytes, replace: bool) -> None:
    """The file appears whole or not at all, and a gdb that has the old one mapped keeps it."""
    draft = os.path.join(os.path.dirname(path), f".{os.urandom(16).hex()}.tmp")
    try:
        with open(draft, "xb") as file:
            file.write(content)
        # Unlike a rename, a link fails if the file has appeared in the meantime.
        (os.replace if replace else os.link)(draft, path)
    finally:
        with suppress(OSError):
            os.unlink(draft)
