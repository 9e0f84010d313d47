"""The command line's grammar. A command module has `declare(parser)` and `execute(options)`."""

import argparse

from mono_dap import __version__
from mono_dap.cli import dwarf, run, serve, stacks, symbols

COMMANDS = {"run": run, "stacks": stacks, "symbols": symbols, "dwarf": dwarf}


def dispatch(arguments: list[str]) -> int:
    """Runs the command that the arguments name and returns its exit status."""
    parser = argparse.ArgumentParser(prog="mono-dap", description=serve.__doc__, allow_abbrev=False)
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
    end = arguments.index("--") if "--" in arguments else len(arguments)
    options = parser.parse_args(arguments[:end])
    options.program_arguments = arguments[end + 1 :]
    status: int = options.execute(options)
    return status
