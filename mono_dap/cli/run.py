"""Debug a program without an editor: print each stop, then exit with the program's code."""

from __future__ import annotations

import argparse
import math
import os
import signal
import sys
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from mono_dap.cli.report import Report

# As with env and timeout, a status that programs seldom use tells our failure from theirs.
FAILED = 125


def declare(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s APP [--break FILE:LINE]... [options] [-- ARGS]"
    parser.epilog = f"ARGS go to the program. The exit status is {FAILED} if it could not be debugged."
    parser.add_argument("app", metavar="APP", help="the program's .exe, with its symbol file beside it")
    parser.add_argument(
        "--break",
        dest="breakpoints",
        action="append",
        default=[],
        type=_location,
        metavar="FILE:LINE",
        help="print the stack and locals each time this line is reached; may be repeated",
    )
    parser.add_argument(
        "--print",
        dest="expressions",
        action="append",
        default=[],
        metavar="EXPR",
        help="also print this C# expression at each stop; may be repeated",
    )
    parser.add_argument("--engine", metavar="E", help="soft (Mono's agent, the default) or native (gdb)")
    parser.add_argument("--runtime", metavar="PATH", help="the mono executable (default: mono on PATH)")
    parser.add_argument("--json", action="store_true", help="print one JSON object per line")


def execute(options: argparse.Namespace) -> int:
    from mono_dap.cli.report import JsonReport, TextReport
    from mono_dap.harness import HarnessError

    report = JsonReport() if options.json else TextReport()
    try:
        return _debug(options, report)
    except HarnessError as error:
        print(f"mono-dap: {error.message}", file=sys.stderr)
        return FAILED
    except BrokenPipeError:
        # Our reader has gone, as `head` does. Python would complain again when it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 128 + signal.SIGPIPE


def _debug(options: argparse.Namespace, report: Report) -> int:
    from mono_dap.harness import Session

    lines: dict[str, list[int]] = {}
    for path, line in dict.fromkeys(options.breakpoints):
        lines.setdefault(path, []).append(line)
    chosen = {"engine": options.engine, "runtimeExecutable": options.runtime}
    stdin = os.dup(sys.stdin.fileno()) if sys.stdin else os.open(os.devnull, os.O_RDONLY)

    with Session.spawn(on_output=report.output, pass_fds=[stdin]) as session:
        session.launch(
            program=os.path.abspath(options.app),
            args=options.program_arguments,
            cwd=os.getcwd(),
            stdinFile=f"/dev/fd/{stdin}",
            **{name: value for name, value in chosen.items() if value is not None},
        )
        breakpoints = [each for path in lines for each in session.set_breakpoints(*lines[path], source=path)]
        for stop in session.stops(timeout=math.inf):
            report.stop(stop, options.expressions)
        for each in breakpoints:
            if not each.ever_verified:
                report.unbound(each)
        code = FAILED if session.exit_code is None else session.exit_code
        report.exit(code)
        return code


def _location(text: str) -> tuple[str, int]:
    path, _, line = text.rpartition(":")
    if not (path and line.isdecimal() and int(line) > 0):
        raise argparse.ArgumentTypeError(f"{text!r} is not a place; write FILE:LINE, as in Program.cs:12.")
    return os.path.abspath(path), int(line)
