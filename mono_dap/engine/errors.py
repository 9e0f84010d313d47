"""Failures that are reported to the user. Each message is one sentence: the cause, then the way out."""


class DebugError(Exception):
    """A request cannot be carried out. The session goes on."""


class Disconnected(DebugError):
    """The process, or the connection to it, is gone."""

    def __init__(self, message: str = "The program has ended.") -> None:
        super().__init__(message)
