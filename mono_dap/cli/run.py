"""Debug a program without an editor: print each stop, then exit with the program's code."""

import argparse
import math
import os
import sys
from pathlib import Path

from mono_dap.cli.places import source_place
lazy from mono_dap.cli.launch_json import Configuration, ConfigurationError, load
lazy from mono_dap.cli.report import JsonReport, Report, TextReport, describe
lazy from mono_dap.harness import HarnessError, Json, Session

# As with env and timeout, a status that programs seldom use tells our failure from theirs.
FAILED = 125

DEFAULT_CONFIG = Path(".vscode/launch.json")


def declare(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s (APP | --config FILE | --name NAME) [--break FILE:LINE]... [options] [-- ARGS]"
    parser.epilog = f"ARGS go to the program. The exit status is {FAILED} if it could not be debugged."
    parser.add_argument(
        "app", metavar="APP", nargs="?", help="the program's .exe, with its symbol file beside it"
    )
    parser.add_argument(
        "--config",
        metavar="FILE",
        type=Path,
        help="take a launch or attach configuration from this launch.json",
    )
    parser.add_argument(
        "--name", help=f"which configuration; without --config, it is one in {DEFAULT_CONFIG}"
    )
    parser.add_argument(
        "--break",
        dest="breakpoints",
        action="append",
        default=[],
        type=source_place,
        metavar="FILE:LINE",
        help="print the stack and locals each time this line of C# or C is reached; may be repeated",
    )
    parser.add_argument(
        "--print",
        dest="expressions",
        action="append",
        default=[],
        metavar="EXPR",
        help="also print this expression at each stop; may be repeated",
    )
    parser.add_argument(
        "--engine",
        choices=("soft", "native", "mixed"),
        help="soft (Mono's agent, the default), native (gdb or lldb) or mixed (both; stops at crashes in C)",
    )
    parser.add_argument("--native-debugger", metavar="D", help="gdb or lldb (default: gdb if there is one)")
    parser.add_argument("--runtime", metavar="PATH", help="the mono executable (default: mono on PATH)")
    parser.add_argument("--json", action="store_true", help="print one JSON object per line")
    parser.set_defaults(usage_error=parser.error)


def execute(options: argparse.Namespace) -> int:
    if not (options.app or options.config or options.name):
        options.usage_error("name the program as APP, or a configuration with --config or --name")
    report = JsonReport() if options.json else TextReport()
    try:
        return _debug(options, report)
    except HarnessError as error:
        print(f"mono-dap: {error.message}", file=sys.stderr)
        return FAILED


def _debug(options: argparse.Namespace, report: Report) -> int:
    lines: dict[str, list[int]] = {}
    for path, line in dict.fromkeys((os.path.abspath(path), line) for path, line in options.breakpoints):
        lines.setdefault(path, []).append(line)
    request, settings, folder, tasks = _configuration(options)
    for task in tasks:
        report.output("console", f'mono-dap: The task "{task}" is not run; only an editor runs tasks.\n')
    stdin = os.dup(sys.stdin.fileno()) if sys.stdin else os.open(os.devnull, os.O_RDONLY)

    with Session.spawn(cwd=folder, on_output=report.output, pass_fds=[stdin]) as session:
        if request == "launch":
            session.launch(**_headless(settings, stdin))
        else:
            # The adapter has its own limit, which is minutes when it waits for the program to connect.
            session.client.timeout = math.inf
            session.attach(**settings)
        breakpoints = [each for path in lines for each in session.set_breakpoints(*lines[path], source=path)]
        for stop in session.stops(timeout=math.inf):
            report.stop(describe(stop, options.expressions))
            if settings.get("coreFile"):
                return 0
        for each in breakpoints:
            if not each.ever_verified:
                report.unbound(each)
        code = FAILED if session.exit_code is None and request == "launch" else session.exit_code
        report.exit(code)
        return code or 0


def _configuration(options: argparse.Namespace) -> Configuration:
    """What the command line asks for, over the launch.json if it names one."""
    runtime = options.runtime
    for_launch = {
        "program": options.app and os.path.abspath(options.app),
        "args": options.program_arguments,
        "runtimeExecutable": os.path.abspath(runtime) if runtime and os.sep in runtime else runtime,
    }
    given = for_launch | {"engine": options.engine, "nativeDebugger": options.native_debugger}
    given = {name: value for name, value in given.items() if value}
    if not (options.config or options.name):
        return Configuration("launch", given | {"cwd": os.getcwd()}, Path.cwd())
    configuration = load(options.config or DEFAULT_CONFIG, options.name, given)
    if configuration.request == "attach" and any(for_launch.values()):
        raise ConfigurationError("This configuration attaches, so leave out APP, --runtime and ARGS.")
    return configuration


def _headless(settings: Json, stdin: int) -> Json:
    """Launch options with which the program uses this terminal, whichever they name."""
    return {"stdinFile": f"/dev/fd/{stdin}"} | settings | {"console": "internalConsole"}
