"""Lets any layer say what it is busy with, for the user to see if it takes long."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from contextvars import ContextVar

Display = Callable[[str], AbstractContextManager[object]]

display: ContextVar[Display] = ContextVar("display", default=nullcontext)
"""Set once for a session, whose tasks inherit it."""


def busy(title: str) -> AbstractContextManager[object]:
    return display.get()(title)
