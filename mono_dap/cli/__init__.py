"""The `mono-dap` command. Each subcommand has a module here."""

import sys


def main() -> int:
    """Runs the command line and returns the exit status."""
    try:
        if len(sys.argv) == 1:
            # This is how editors start us, and they wait for every import.
            from mono_dap.cli.lean import import_server

            return import_server()(None)
        from mono_dap.cli.parser import dispatch

        return dispatch(sys.argv[1:])
    except KeyboardInterrupt:
        return 130
