"""The `mono-dap` command. Each subcommand has a module here."""

import sys

lazy from mono_dap.cli.lean import import_server
lazy from mono_dap.cli.parser import dispatch


def main() -> int:
    """Runs the command line and returns the exit status."""
    try:
        if len(sys.argv) == 1:
            # This is how editors start us, and they wait for every import.
            return import_server()(None)
        return dispatch(sys.argv[1:])
    except KeyboardInterrupt:
        return 130
