"""The byte stream to an adapter: a child process's pipes, or a socket."""

import os
import socket
import subprocess
import tempfile
from collections.abc import Mapping, Sequence
from typing import Protocol

from mono_dap.harness.errors import AdapterGone
from mono_dap.harness.markers import StrPath


class Transport(Protocol):
    """Two file descriptors, and whatever has to be cleaned up behind them."""

    reader: int
    writer: int

    def last_words(self) -> str:
        """One sentence on why the stream has ended."""

    def close(self, timeout: float) -> None: ...


class ProcessTransport:
    """An adapter that we start, and that speaks on its standard input and output."""

    def __init__(
        self,
        command: Sequence[StrPath],
        cwd: StrPath | None,
        env: Mapping[str, str] | None,
        pass_fds: Sequence[int] = (),
    ) -> None:
        # A file, since a pipe that nobody reads would block the adapter.
        self._stderr_file = tempfile.TemporaryFile()  # noqa: SIM115
        self._stderr_at_close = ""
        try:
            # In a session of its own the adapter is spared the terminal's Ctrl-C, so we can end it in order.
            self.process = subprocess.Popen(
                command,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=self._stderr_file,
                cwd=cwd,
                env=env,
                pass_fds=pass_fds,
                start_new_session=True,
            )
        except OSError as error:
            self._stderr_file.close()
            raise AdapterGone(f"Cannot start the adapter {command[0]}: {error.strerror}.") from None
        assert self.process.stdin and self.process.stdout
        self._stdout = self.process.stdout
        self.reader, self.writer = self._stdout.fileno(), self.process.stdin.fileno()

    @property
    def stderr(self) -> str:
        """All that the adapter has written to its standard error."""
        if self._stderr_file.closed:
            return self._stderr_at_close
        file = self._stderr_file.fileno()
        return os.pread(file, os.fstat(file).st_size, 0).decode(errors="replace")

    def last_words(self) -> str:
        try:
            ending = f"exited with status {self.process.wait(1)}"
        except subprocess.TimeoutExpired:
            ending = "closed its output"
        said = self.stderr.strip()[-4000:]
        return f"The adapter {ending}: {said}" if said else f"The adapter {ending}."

    def close(self, timeout: float) -> None:
        """Closes the adapter's input, and kills it if it has not gone after `timeout` seconds."""
        try:
            self.process.communicate(timeout=timeout)
        except subprocess.TimeoutExpired:
            self.process.kill()
            self.process.wait()
        self._stdout.close()
        self._stderr_at_close = self.stderr
        self._stderr_file.close()


class SocketTransport:
    """An adapter that is already listening."""

    def __init__(self, host: str, port: int, timeout: float) -> None:
        try:
            self._socket = socket.create_connection((host, port), timeout)
        except OSError as error:
            raise AdapterGone(f"No adapter answers at {host}:{port}: {error.strerror or error}.") from None
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.reader = self.writer = self._socket.fileno()

    def last_words(self) -> str:
        return "The adapter closed the connection."

    def close(self, timeout: float) -> None:
        self._socket.close()
