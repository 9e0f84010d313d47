"""Debug Mono programs. With no command, serve the Debug Adapter Protocol on standard input and output."""

import argparse

lazy from mono_dap.cli.lean import import_server


def declare(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--port", type=_port, metavar="N", help="serve one session on 127.0.0.1:N instead")


def execute(options: argparse.Namespace) -> int:
    return import_server()(options.port)


def _port(text: str) -> int:
    if not (text.isdecimal() and int(text) <= 65535):
        raise argparse.ArgumentTypeError(f"{text!r} is not a port; give a number up to 65535.")
    return int(text)
