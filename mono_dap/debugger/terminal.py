"""A program in one of the editor's terminals, started there by our launcher.

The editor is given only the launcher and a socket in a private folder. The command, its environment and
the connection to the agent go over that socket, so no shell quotes them and no other user sees them.
"""

import json
import os
import socket
import sys
import tempfile
from contextlib import suppress

import trio

from mono_dap.debugger.command_line import CommandLine
from mono_dap.debugger.debuggee import RunInTerminal
from mono_dap.engine import launcher
from mono_dap.engine.errors import DebugError
from mono_dap.engine.process import Preparation

_START_SECONDS = 60


class Terminal:
    def __init__(self, run: RunInTerminal, *, external: bool, title: str) -> None:
        self._run = run
        self._external = external
        self._title = title
        self._is_open = False
        self._channel: trio.socket.SocketType | None = None
        self._received = b""

    async def start(self, command: CommandLine, preparation: Preparation) -> int:
        with trio.move_on_after(_START_SECONDS):
            channel = self._channel = await self._meet_launcher(command.cwd)
            fd = preparation.inherited_fd
            order = {"arguments": command.arguments, "cwd": command.cwd, "env": command.env}
            data = json.dumps(order | {"inherited_fd": fd, "hold": preparation.hold, "adapter": os.getpid()})
            rights = [] if fd is None else [(socket.SOL_SOCKET, socket.SCM_RIGHTS, _c_int(fd))]
            with suppress(OSError, trio.BrokenResourceError):
                await channel.sendmsg([b" "], rights)
                await trio.SocketStream(channel).send_all(data.encode() + b"\n")
            if isinstance(answer := await self._answer(), int):
                return answer
            raise DebugError(answer or "The terminal closed before the program started.")
        if not self._is_open:
            raise DebugError(
                f"The editor did not answer runInTerminal within {_START_SECONDS} s: "
                'use "console": "internalConsole".'
            )
        raise DebugError(
            f"The editor's terminal did not start the program within {_START_SECONDS} s: "
            'look there for the reason, or use "console": "internalConsole".'
        )

    async def _meet_launcher(self, cwd: str) -> trio.socket.SocketType:
        with (
            tempfile.TemporaryDirectory(prefix="mono-dap-") as folder,
            trio.socket.socket(socket.AF_UNIX) as listener,
        ):
            path = os.path.join(folder, "socket")
            try:
                await listener.bind(path)
            except OSError as error:
                raise DebugError(f"Cannot make the socket {path} ({error}): set TMPDIR.") from None
            listener.listen()
            arguments = [sys.executable, "-I", "-S", launcher.__file__, path]
            await self._run(arguments, os.path.abspath(cwd), self._title, self._external)
            self._is_open = True
            channel, _ = await listener.accept()
            return channel

    async def _answer(self) -> int | str | None:
        while b"\n" not in self._received:
            data = b""
            with suppress(OSError):
                data = await self._channel.recv(4096) if self._channel else b""
            if not data:
                return None
            self._received += data
        line, _, self._received = self._received.partition(b"\n")
        answer: int | str = json.loads(line)
        return answer

    def type(self, text: str) -> None:
        raise DebugError("The program is running: type its input in its terminal, or pause it to evaluate.")

    def drain_output(self) -> None:
        """The terminal shows the output by itself."""

    async def status(self) -> int | None:
        return answer if isinstance(answer := await self._answer(), int) else None

    def ask_to_end(self) -> None:
        if self._channel:
            with suppress(OSError):
                os.write(self._channel.fileno(), launcher.ASK_TO_END)

    def kill(self) -> None:
        if self._channel:
            with suppress(OSError):
                self._channel.shutdown(socket.SHUT_WR)

    def release(self) -> None:
        if self._channel:
            with self._channel, suppress(OSError):
                os.write(self._channel.fileno(), launcher.RELEASE)
            self._channel = None

    async def aclose(self) -> None:
        self.kill()
        with trio.move_on_after(5, shield=True):
            await self.status()
        if self._channel:
            self._channel.close()


def _c_int(number: int) -> bytes:
    return number.to_bytes(4, sys.byteorder)
