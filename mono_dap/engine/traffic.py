"""The log of what is said to the editor, the agent and the native debugger, if the user wants one."""

import os
import time
from collections.abc import Callable

from mono_dap.engine.errors import DebugError


class _Log:
    def __init__(self) -> None:
        self._fd: int | None = None
        self._began = 0.0
        self.heard = 0
        """How many messages have come from the agent and the native debugger, whether logged or not."""

    def open(self, path: str) -> None:
        """Appends to a file, which if new only its owner can read: it will hold the program's data."""
        try:
            fd = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_APPEND | os.O_NONBLOCK, 0o600)
        except (OSError, ValueError) as error:
            reason = error.strerror if isinstance(error, OSError) else error
            raise DebugError(f"Cannot write the logFile {path} ({reason}): choose another.") from None
        self._close()
        self._fd, self._began = fd, time.monotonic()

    def note(self, channel: str, text: Callable[[], str]) -> None:
        if self._fd is not None:
            line = f"{time.monotonic() - self._began:9.4f} {channel} {text()}\n"
            try:
                os.write(self._fd, line.encode(errors="backslashreplace"))
            except OSError:
                self._close()  # A full disk must not end the session.

    def note_heard(self, peer: str, text: Callable[[], str]) -> None:
        self.heard += 1
        if self._fd is not None:
            self.note(f"{peer} <-", text)

    def _close(self) -> None:
        if self._fd is not None:
            os.close(self._fd)
            self._fd = None


log = _Log()
