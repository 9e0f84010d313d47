"""A process that we launched: its life and its output."""

import codecs
import fcntl
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Literal

import trio

from mono_dap.debugger.command_line import command_line
from mono_dap.debugger.notices import Notify, Output, ProcessStarted
from mono_dap.debugger.options import LaunchOptions
from mono_dap.engine.pipes import read_ready
from mono_dap.engine.process import Child, Preparation

_PIPE_BYTES = 1 << 20
_GATHER_SECONDS = 0.005


class _Stream:
    def __init__(self, fd: int, category: Literal["stdout", "stderr"], notify: Notify) -> None:
        self.fd = fd
        self.is_open = True
        self._category = category
        self._notify = notify
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")
        with suppress(OSError):
            fcntl.fcntl(fd, fcntl.F_SETPIPE_SZ, _PIPE_BYTES)

    def drain(self) -> None:
        """Passes on what the pipe holds now, and no more even if the writer never rests."""
        remaining = _PIPE_BYTES
        while self.is_open and remaining > 0 and (data := read_ready(self.fd)) is not None:
            remaining -= len(data)
            self.is_open = bool(data)
            if text := self._decoder.decode(data, final=not data):
                self._notify(Output(self._category, text))


class Debuggee:
    def __init__(
        self,
        options: LaunchOptions,
        notify: Notify,
        caught_up: Callable[[], Awaitable[None]],
        nursery: trio.Nursery,
    ) -> None:
        """`caught_up` returns when the user has taken what was sent, so that a flood slows the program."""
        self._options = options
        self._notify = notify
        self._caught_up = caught_up
        self._nursery = nursery
        self._child: Child | None = None
        self._streams: list[_Stream] = []

    async def spawn(self, preparation: Preparation) -> int:
        command = command_line(self._options, preparation)
        child = self._child = Child(
            command.arguments,
            cwd=command.cwd,
            env=command.env,
            inherited_fd=preparation.inherited_fd,
            hold=preparation.hold,
        )
        child.stdin.close()
        self._streams = [
            _Stream(child.stdout.fileno(), "stdout", self._notify),
            _Stream(child.stderr.fileno(), "stderr", self._notify),
        ]
        for stream in self._streams:
            self._nursery.start_soon(self._forward, stream)
        self._notify(ProcessStarted(self._options.program, child.pid))
        return child.pid

    async def _forward(self, stream: _Stream) -> None:
        with suppress(trio.ClosedResourceError):
            while stream.is_open:
                await trio.lowlevel.wait_readable(stream.fd)
                stream.drain()
                # Mono writes each line by itself. The first goes out at once; those that follow, together.
                await trio.sleep(_GATHER_SECONDS)
                await self._caught_up()

    def drain_output(self) -> None:
        for stream in self._streams:
            stream.drain()

    async def exit_code(self) -> int | None:
        return await self._child.wait() if self._child else None

    def kill(self) -> None:
        if self._child:
            self._child.kill()

    async def aclose(self) -> None:
        """Ends the process. Its children may hold the pipes open, so their end is not waited for."""
        if self._child:
            self._child.kill()
            self.drain_output()
            for stream in self._streams:
                stream.is_open = False
            await self._child.aclose()
