"""A program whose input and output are the editor's debug console."""

import codecs
import fcntl
import os
from collections.abc import Awaitable, Callable
from contextlib import ExitStack, suppress
from typing import Literal

import trio

from mono_dap.debugger.command_line import CommandLine
from mono_dap.debugger.notices import Notify, Output
from mono_dap.engine.errors import DebugError
from mono_dap.engine.pipes import Outbox, read_ready
from mono_dap.engine.process import Child, Preparation

_PIPE_BYTES = 1 << 20
_GATHER_SECONDS = 0.005

# A death signal could not be taken back for a program that is to run on, so a shell keeps watch instead.
# It reads the program's id. End of file then means that we died. Another line means that we let go, and
# it becomes the reader of the program's output, whose pipes it has as its descriptors 1 and 2.
_GUARDIAN = """
read pid || exit
read _ || { kill -s KILL -- "-$pid"; exit; }
cat <&1 >/dev/null & exec cat <&2 >/dev/null
"""


class _Stream:
    def __init__(self, fd: int, category: Literal["stdout", "stderr"], notify: Notify) -> None:
        self.fd = fd
        self.is_open = True
        self._category = category
        self._notify = notify
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")
        os.set_blocking(fd, False)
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


class Console:
    def __init__(
        self,
        stdin_file: str | None,
        notify: Notify,
        caught_up: Callable[[], Awaitable[None]],
        nursery: trio.Nursery,
    ) -> None:
        """`caught_up` returns when the user has taken what was sent, so that a flood slows the program."""
        self._stdin_file = stdin_file
        self._notify = notify
        self._caught_up = caught_up
        self._nursery = nursery
        self._children: list[Child] = []
        self._streams: list[_Stream] = []
        self._input: Outbox | None = None
        self._ends = ExitStack()
        self._pumping = trio.CancelScope()

    async def start(self, command: CommandLine, preparation: Preparation) -> int:
        with ExitStack() as theirs:
            watched, self._lifeline = _pipe(theirs, self._ends)
            (out, stdout), (err, stderr) = _pipe(self._ends, theirs), _pipe(self._ends, theirs)
            if self._stdin_file:
                theirs.callback(os.close, stdin := _open_input(self._stdin_file))
            else:
                stdin, typed = _pipe(theirs, self._ends)
                os.set_blocking(typed, False)
                self._input = Outbox(typed)
            guardian = ["/bin/sh", "-c", _GUARDIAN]
            self._children = [Child(guardian, cwd="/", tether=lambda: None, stdio=(watched, out, err))]
            self._program = Child(
                command.arguments,
                cwd=command.cwd,
                env=command.env,
                inherited_fd=preparation.inherited_fd,
                hold=preparation.hold,
                tether=lambda: os.write(self._lifeline, b"%d\n" % os.getpid()),
                stdio=(stdin, stdout, stderr),
            )
        self._children.insert(0, self._program)
        self._streams = [_Stream(out, "stdout", self._notify), _Stream(err, "stderr", self._notify)]
        self._nursery.start_soon(self._pump, self._ends.pop_all())
        return self._program.pid

    async def _pump(self, ends: ExitStack) -> None:
        with ends, self._pumping:
            async with trio.open_nursery() as nursery:
                for stream in self._streams:
                    nursery.start_soon(self._forward, stream)
                await (self._input.run() if self._input else trio.sleep_forever())

    async def _forward(self, stream: _Stream) -> None:
        while stream.is_open:
            await trio.lowlevel.wait_readable(stream.fd)
            stream.drain()
            # Mono writes each line by itself. The first goes out at once; those that follow, together.
            await trio.sleep(_GATHER_SECONDS)
            await self._caught_up()

    def type(self, text: str) -> None:
        if self._input is None:
            raise DebugError(f"The program is running, and reads its input from {self._stdin_file}.")
        self._input.write(text.encode(errors="replace"))

    def drain_output(self) -> None:
        for stream in self._streams:
            stream.drain()

    async def status(self) -> int | None:
        return await self._program.status()

    def ask_to_end(self) -> None:
        self._program.ask_to_end()

    def kill(self) -> None:
        self._program.kill()

    def release(self) -> None:
        self.drain_output()
        for stream in self._streams:
            stream.is_open = False
            os.set_blocking(stream.fd, True)
        os.write(self._lifeline, b"\n")
        self._children = []

    async def aclose(self) -> None:
        """The program's children may hold the pipes open, so their end is not waited for."""
        for child in self._children:
            await child.aclose()
        self.drain_output()
        for stream in self._streams:
            stream.is_open = False
        self._pumping.cancel()
        self._ends.close()


def _pipe(reader_owner: ExitStack, writer_owner: ExitStack) -> tuple[int, int]:
    reader, writer = os.pipe()
    reader_owner.callback(os.close, reader)
    writer_owner.callback(os.close, writer)
    return reader, writer


def _open_input(path: str) -> int:
    """As in a shell, /dev/fd/N is that very descriptor, so that sockets work and a file keeps its place."""
    folder, number = os.path.split(path)
    try:
        if folder == "/dev/fd" and number.isdecimal() and int(number) > 2:
            return os.dup(int(number))
        fd = os.open(path, os.O_RDONLY | os.O_NOCTTY | os.O_NONBLOCK)
    except OSError as error:
        raise DebugError(f"Cannot read {path} ({error.strerror}): correct stdinFile.") from None
    os.set_blocking(fd, True)
    return fd
