"""Starting processes, so that they get their arguments exactly and never outlive us."""

import os
import signal
import subprocess
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import Protocol

import trio
from msgspec import Struct

from mono_dap.engine import launcher
from mono_dap.engine.errors import DebugError


class Preparation(Struct, frozen=True):
    """What an engine needs of the process that it is going to debug."""

    runtime_options: Sequence[str] = ()
    debug_settings: Sequence[str] = ()
    """Added to the MONO_DEBUG environment variable."""
    inherited_fd: int | None = None
    hold: bool = False
    """Leave the process stopped by SIGSTOP before its first instruction, for a native debugger to attach."""


class Spawn(Protocol):
    async def __call__(self, preparation: Preparation, /) -> int:
        """Starts the debuggee and gives its process id. The caller of the engine owns the process."""


class Child:
    """A process in a session of its own. Unless given another `tether`, the kernel kills it when we die."""

    def __init__(
        self,
        command: Sequence[str],
        *,
        cwd: str | None = None,
        env: Mapping[str, str | None] | None = None,
        inherited_fd: int | None = None,
        hold: bool = False,
        tether: Callable[[], object] = launcher.die_with_parent,
        stdio: tuple[int, int, int] = (subprocess.PIPE,) * 3,
    ) -> None:
        """`env` holds changes to our environment. `stdin`, `stdout` and `stderr` need the default `stdio`."""
        try:
            popen = self._popen = launcher.start(
                command,
                env=env or {},
                inherited_fd=inherited_fd,
                hold=hold,
                adapter=os.getpid(),
                tether=tether,
                cwd=cwd,
                stdin=stdio[0],
                stdout=stdio[1],
                stderr=stdio[2],
                bufsize=0,
                start_new_session=True,
            )
        except launcher.StartError as error:
            raise DebugError(str(error)) from None
        self.pid = popen.pid
        self._pidfd = launcher.open_pidfd(self.pid)
        self._reaping = trio.Lock()
        self._pipes = [_adopt(pipe) for pipe in (popen.stdin, popen.stdout, popen.stderr) if pipe]
        if self._pipes:
            self.stdin, self.stdout, self.stderr = self._pipes

    async def status(self) -> int:
        """Waits for the exit code, or for the negated number of the signal that ended the process."""
        async with self._reaping:
            if self._popen.returncode is None:
                await trio.lowlevel.wait_readable(self._pidfd)
            # A tracer sees the death first, and until it has, the process cannot be reaped.
            while (code := self._popen.poll()) is None:
                await trio.sleep(0.002)
        return code

    async def wait(self) -> int:
        return shell_code(await self.status())

    def ask_to_end(self) -> None:
        if self._popen.returncode is None:
            os.kill(self.pid, signal.SIGTERM)

    def kill(self) -> None:
        """Kills the process and what it started. Once it has been reaped, its id may be another's."""
        if self._popen.returncode is None:
            with suppress(ProcessLookupError):
                os.killpg(self.pid, signal.SIGKILL)

    async def aclose(self) -> None:
        self.kill()
        with trio.move_on_after(5, shield=True):
            await self.status()
        for stream in self._pipes:
            stream.close()
        os.close(self._pidfd)


def shell_code(status: int) -> int:
    """The exit code as a shell gives it: for a death by signal, 128 plus its number."""
    return status if status >= 0 else 128 - status


class _Pipe(Protocol):
    def fileno(self) -> int: ...
    def close(self) -> None: ...


def _adopt(pipe: _Pipe) -> trio.lowlevel.FdStream:
    stream = trio.lowlevel.FdStream(os.dup(pipe.fileno()))
    pipe.close()
    return stream
