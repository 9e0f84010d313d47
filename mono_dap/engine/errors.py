"""Failures that are reported to the user. Each message is one sentence: the cause, then the way out."""

from mono_dap.symbols import SymbolError


class DebugError(Exception):
    """A request cannot be carried out. The session goes on."""


class Disconnected(DebugError):
    """The process, or the connection to it, is gone."""

    def __init__(self, message: str = "The program has ended.") -> None:
        super().__init__(message)


class Unsupported(DebugError):
    """This engine cannot do that. The message says which can."""


def describe(error: BaseException) -> str:
    """The sentence for any failure, also one that is our own fault."""
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    if isinstance(error, DebugError | SymbolError):
        return str(error)
    place = error.__traceback__
    while place and place.tb_next:
        place = place.tb_next
    where = f" in {place.tb_frame.f_code.co_qualname}, line {place.tb_lineno}" if place else ""
    return f"Internal error in mono-dap{where}: {error!r}. Please report it."
