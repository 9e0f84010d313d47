"""Starting the debuggee, so that it gets its arguments exactly and never outlives us."""

import ctypes
import os
import signal
import subprocess
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Protocol

import trio
from msgspec import Struct

from mono_dap.engine.errors import DebugError

_PR_SET_PDEATHSIG = 1
_PR_SET_PTRACER = 0x59616D61
_PTRACE_TRACEME = 0
_PTRACE_DETACH = 17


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
    """A process in a session of its own that the kernel kills when we die, however we die."""

    def __init__(
        self,
        command: Sequence[str],
        *,
        cwd: str | None = None,
        env: Mapping[str, str] | None = None,
        inherited_fd: int | None = None,
        hold: bool = False,
    ) -> None:
        libc = ctypes.CDLL(None)
        adapter = os.getpid()

        def prepare() -> None:
            libc.prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
            # Under Yama only ancestors may trace a process, and our native debugger is its sibling.
            libc.prctl(_PR_SET_PTRACER, adapter)
            if hold and libc.ptrace(_PTRACE_TRACEME, 0, None, None) != 0:
                raise PermissionError

        try:
            # Not trio's open_process: it forks on a worker thread, whose end would fire the death signal.
            self._popen = subprocess.Popen(
                command,
                cwd=cwd,
                env=env,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                bufsize=0,
                pass_fds=() if inherited_fd is None else (inherited_fd,),
                start_new_session=True,
                preexec_fn=prepare,
            )
        except subprocess.SubprocessError:
            raise DebugError(
                "This system denies ptrace, which the native engine needs: allow it (kernel.yama.ptrace_scope"
                ' at most 1; SYS_PTRACE in a container) or use "engine": "soft".'
            ) from None
        except (OSError, ValueError) as error:
            raise DebugError(f"Cannot start {command[0]}: {error}.") from None
        self.pid = self._popen.pid
        self._pidfd = os.pidfd_open(self.pid)
        self._reaping = trio.Lock()
        self.stdin, self.stdout, self.stderr = map(
            _adopt, (self._popen.stdin, self._popen.stdout, self._popen.stderr)
        )
        if hold:
            os.waitpid(self.pid, 0)
            libc.ptrace(_PTRACE_DETACH, self.pid, None, ctypes.c_void_p(signal.SIGSTOP))

    async def wait(self) -> int:
        """The exit code, which for a death by signal is 128 plus its number, as in a shell."""
        async with self._reaping:
            if self._popen.returncode is None:
                await trio.lowlevel.wait_readable(self._pidfd)
            # A tracer sees the death first, and until it has, the process cannot be reaped.
            while (code := self._popen.poll()) is None:
                await trio.sleep(0.002)
        return code if code >= 0 else 128 - code

    def kill(self) -> None:
        """Kills the process and what it started. Once it has been reaped, its id may be another's."""
        if self._popen.returncode is None:
            with suppress(ProcessLookupError):
                os.killpg(self.pid, signal.SIGKILL)

    async def aclose(self) -> None:
        self.kill()
        with trio.move_on_after(5, shield=True):
            await self.wait()
        for stream in (self.stdin, self.stdout, self.stderr):
            stream.close()
        os.close(self._pidfd)


class _Pipe(Protocol):
    def fileno(self) -> int: ...
    def close(self) -> None: ...


def _adopt(pipe: _Pipe | None) -> trio.lowlevel.FdStream:
    assert pipe is not None
    stream = trio.lowlevel.FdStream(os.dup(pipe.fileno()))
    pipe.close()
    return stream
