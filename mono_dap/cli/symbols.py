"""Look into an assembly's symbols, add lines to a stack trace, or convert a Portable PDB to MDB."""

import argparse
import os
import re
import signal
import sys

_CODE_PLACE = re.compile(
    r"(?:0x)?(0?6[0-9a-f]{6})\+(?:(?:0x|IL_)([0-9a-f]{1,8})|([0-9]{1,9}))", re.IGNORECASE
)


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
        "place", metavar="FILE:LINE", type=_source_place, help="the file need not exist here"
    )
    action("locate", "Print the source of a place in IL.", json=True).add_argument(
        "place", metavar="TOKEN+IL", type=_code_place, help="as in 0x06000001+0x1a, +IL_001a or +26"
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
    from mono_dap.cli.symbol_commands import ACTIONS
    from mono_dap.symbols import SymbolError

    try:
        ACTIONS[options.action](options)
        sys.stdout.flush()
    except SymbolError as error:
        print(f"mono-dap: {error}", file=sys.stderr)
        return 1
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # Or the flush at exit fails too.
        return 128 + signal.SIGPIPE
    return 0


def _code_place(text: str) -> tuple[int, int]:
    if not (match := _CODE_PLACE.fullmatch(text)):
        raise argparse.ArgumentTypeError(f"{text!r} is not a place; write TOKEN+IL, as in 0x06000001+0x1a.")
    return int(match[1], 16), int(match[2], 16) if match[2] else int(match[3])


def _source_place(text: str) -> tuple[str, int]:
    if not (match := re.fullmatch(r"(.+):0*([1-9][0-9]{0,8})", text)):
        raise argparse.ArgumentTypeError(f"{text!r} is not a place; write FILE:LINE, as in Program.cs:12.")
    return match[1], int(match[2])
