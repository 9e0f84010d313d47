"""The command line's grammar. A command module has `declare(parser)` and `execute(options)`."""

import argparse
import os
import signal
import sys
import textwrap

from mono_dap import __version__
from mono_dap.cli import doctor, dwarf, run, serve, stacks, symbols

COMMANDS = {"run": run, "stacks": stacks, "symbols": symbols, "dwarf": dwarf, "doctor": doctor}

_EXAMPLES = """\
examples:
  mono-dap doctor App.exe                  check this machine and App's symbols
  mono-dap run App.exe --break App.cs:12   print the stack and locals at a line
  mono-dap stacks --pid 4242               see where a hung process is
  mono-dap symbols dump App.exe            print what a .pdb or .mdb holds
  mono-dap dwarf --pid 4242 -o jit.elf     give plain gdb C# lines and names
  mono-dap --port 4711                     serve an editor that connects by TCP

Build programs with `mcs -debug` or `csc -debug:portable`. Editors start
mono-dap themselves, for the debug type "mono". Each command has its own --help.
"""


def dispatch(arguments: list[str]) -> int:
    """Runs the command that the arguments name and returns its exit status."""
    parser = argparse.ArgumentParser(
        prog="mono-dap",
        description=textwrap.fill(serve.__doc__ or "", 79),
        epilog=_EXAMPLES,
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    parser.add_argument("--version", action="version", version=f"mono-dap {__version__}")
    serve.declare(parser)
    parser.set_defaults(execute=serve.execute)
    commands = parser.add_subparsers(title="commands", metavar="[COMMAND]", prog="mono-dap")
    for name, module in COMMANDS.items():
        command = commands.add_parser(
            name, help=module.__doc__, description=module.__doc__, allow_abbrev=False
        )
        module.declare(command)
        command.set_defaults(execute=module.execute)

    # argparse would drop a second "--" from the program's own arguments.
    end = arguments.index("--") if arguments[:1] == ["run"] and "--" in arguments else len(arguments)
    options = parser.parse_args(arguments[:end])
    options.program_arguments = arguments[end + 1 :]
    try:
        status: int = options.execute(options)
        print(end="", flush=True)
    except BrokenPipeError:
        # Our reader has gone, as `head` does. Python would complain again when it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 128 + signal.SIGPIPE
    return status
