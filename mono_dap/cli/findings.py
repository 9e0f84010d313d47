"""What a check of `mono-dap doctor` reports, and how it asks another program."""

import subprocess
from typing import Literal

from msgspec import Struct

Status = Literal["ok", "warning", "error", "skipped"]

SECONDS = 20


class Finding(Struct):
    """The message of a warning or an error includes the way out."""

    name: str
    status: Status
    message: str


class ToolFailed(Exception):
    """The message is the reason, as part of a sentence."""


def ask(*command: str) -> str:
    """The first line that a command prints."""
    try:
        result = subprocess.run(
            command,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            errors="replace",
            timeout=SECONDS,
        )
    except OSError as error:
        raise ToolFailed(error.strerror) from None
    except subprocess.TimeoutExpired:
        raise ToolFailed(f"no answer in {SECONDS} s") from None
    line = result.stdout.strip().partition("\n")[0]
    if result.returncode:
        raise ToolFailed(line or f"exit status {result.returncode}")
    return line
