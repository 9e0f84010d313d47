"""What the parts of the server share."""

from __future__ import annotations

import os
from typing import Any

import lldb as lldb  # type: ignore[import-not-found]


class Refusal(Exception):
    """A request that cannot be met, with the reason."""


def check(error: Any) -> None:
    if error.Fail():
        raise Refusal(error.GetCString() or "unknown error")


def command(debugger: Any, text: str, context: Any = None) -> str:
    """For what lldb's API lacks. The text must never hold anything of the user's."""
    result = lldb.SBCommandReturnObject()
    where = () if context is None else (lldb.SBExecutionContext(context),)
    debugger.GetCommandInterpreter().HandleCommand(text, *where, result)
    if not result.Succeeded():
        raise Refusal(result.GetError())
    return result.GetOutput() or ""


def path_of(file: Any) -> str | None:
    return os.path.join(file.GetDirectory() or "", file.GetFilename()) if file.IsValid() else None


def source_of(entry: Any) -> tuple[str | None, int | None]:
    line = entry.GetLine() if entry.IsValid() else 0
    return (path_of(entry.GetFileSpec()), line) if line else (None, None)
