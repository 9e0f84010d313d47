"""Print what every thread of a running Mono process, or of a core file, is doing."""

import argparse
import io
import sys
from contextlib import ExitStack

lazy from mono_dap.cli import stack_report
lazy from mono_dap.engine.errors import DebugError
lazy from mono_dap.engine.native import dumping


def declare(parser: argparse.ArgumentParser) -> None:
    target = parser.add_mutually_exclusive_group(required=True)
    target.add_argument("--pid", type=int, metavar="N", help="a process, which is paused only for a moment")
    target.add_argument("--core", metavar="FILE", help="a core file, from a crash or from gcore")
    parser.add_argument("--json", action="store_true", help="print JSON")
    parser.add_argument(
        "--symbol-search-path",
        action="append",
        default=[],
        metavar="FOLDER",
        help="where assemblies, symbols or the runtime are now, like symbolSearchPaths; may be repeated",
    )


def execute(options: argparse.Namespace) -> int:
    # Names come from the process, and need not be text in our encoding, or in any.
    assert isinstance(sys.stdout, io.TextIOWrapper)
    sys.stdout.reconfigure(errors="backslashreplace")
    search_paths = tuple(options.symbol_search_path)
    try:
        with ExitStack() as files:
            if options.core is None:
                stacks = dumping.of_process(options.pid, search_paths, files)
            else:
                stacks = dumping.of_core(options.core, search_paths, files)
            groups = stack_report.grouped(stacks)
        print((stack_report.as_json if options.json else stack_report.as_text)(groups))
    except DebugError as error:
        print(f"mono-dap: {error}".replace("symbolSearchPaths", "--symbol-search-path"), file=sys.stderr)
        return 1
    return 0
