"""Write an ELF file with which plain gdb can debug the compiled code of a running Mono process."""

import argparse
import gc
import os
import sys

lazy from mono_dap.engine.errors import DebugError
lazy from mono_dap.engine.native.dwarf.snapshot import take
lazy from mono_dap.symbols import SymbolError
lazy from mono_dap.symbols.publishing import check_destination, publish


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
    gc.disable()  # All that is read stays in use, so collections would only take time.
    path = options.output
    try:
        check_destination(path, force=options.force)
        snapshot = take(options.pid, tuple(options.symbol_search_path))
        publish(path, snapshot.content, force=options.force)
    except (DebugError, SymbolError) as error:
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
