"""Look into an assembly's symbols, add lines to a stack trace, or convert a Portable PDB to MDB."""

import argparse
import sys

from mono_dap.cli.places import code_place, source_place
lazy from mono_dap.cli.symbol_commands import ACTIONS
lazy from mono_dap.symbols import SymbolError


def declare(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(title="commands", metavar="COMMAND", dest="action", required=True)

    def action(name: str, summary: str, *, json: bool = False, many: bool = False) -> argparse.ArgumentParser:
        command = actions.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        command.add_argument("app", metavar="APP", nargs="+" if many else None, help="an .exe or .dll")
        if json:
            command.add_argument("--json", action="store_true", help="print JSON")
        return command

    action("dump", "Print everything that the symbol file holds.", json=True)
    action("resolve", "Print the places in IL that a line stands for.", json=True).add_argument(
        "place", metavar="FILE:LINE", type=source_place, help="the file need not exist here"
    )
    action("locate", "Print the source of a place in IL.", json=True).add_argument(
        "place", metavar="TOKEN+IL", type=code_place, help="as in 0x06000001+0x1a, +IL_001a or +26"
    )
    action("il", "List the IL of methods; this needs no symbols.").add_argument(
        "method", metavar="METHOD", nargs="?", help="a token, Type.Method or a name (default: all)"
    )
    action("symbolicate", "Add files and lines to the Mono stack trace on standard input.", many=True)
    convert = action("convert", "Write APP.mdb from APP's Portable PDB.")
    convert.add_argument("--to", required=True, choices=["mdb"], help="the format to write")
    convert.add_argument("-o", "--output", metavar="FILE", help="(default: APP.mdb)")
    convert.add_argument("--force", action="store_true", help="replace the file if it exists")


def execute(options: argparse.Namespace) -> int:
    try:
        ACTIONS[options.action](options)
    except SymbolError as error:
        print(f"mono-dap: {error}", file=sys.stderr)
        return 1
    return 0
