"""Starts a program. Run as a script in the editor's terminal, it does so there on the adapter's behalf.

The script is given the path of a Unix socket. Over it come the command as a line of JSON, with any
descriptor that the program inherits, and perhaps later a byte: `ASK_TO_END` or `RELEASE`.
Back go a line with the process id or the reason that there is none, and a line with the exit status.
It runs by its path in the terminal's environment, so it imports only the standard library.
"""

import ctypes
import fcntl
import os
import select
import signal
import socket
import subprocess
import sys
from collections.abc import Callable, Mapping, Sequence
from typing import Any
lazy import json

ASK_TO_END = b"t"
RELEASE = b"\n"
"""Lets the program outlive the adapter."""

_PR_SET_PDEATHSIG = 1
_PR_SET_PTRACER = 0x59616D61
_PTRACE_TRACEME = 0
_PTRACE_DETACH = 17
_PIDFD_SEND_SIGNAL, _PIDFD_OPEN = 424, 434


class StartError(Exception):
    """The message is for the user."""


def system_call(number: int, *arguments: int | bytes | None) -> int:
    """For the calls that a Python built for old systems lacks, such as conda's."""
    result: int = ctypes.CDLL(None, use_errno=True).syscall(number, *arguments)
    if result < 0:
        raise OSError(code := ctypes.get_errno(), os.strerror(code))
    return result


def open_pidfd(pid: int) -> int:
    return system_call(_PIDFD_OPEN, pid, 0)


def signal_pidfd(pidfd: int, number: int) -> None:
    system_call(_PIDFD_SEND_SIGNAL, pidfd, number, None, 0)


def die_with_parent() -> None:
    ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)


def start(
    arguments: Sequence[str],
    *,
    env: Mapping[str, str | None],
    inherited_fd: int | None,
    hold: bool,
    adapter: int,
    tether: Callable[[], object] = die_with_parent,
    **how: Any,
) -> subprocess.Popen[bytes]:
    """`env` holds changes to our environment. `tether` runs in the new process, and `how` is for Popen."""
    libc = ctypes.CDLL(None)

    def prepare() -> None:
        tether()
        # Under Yama only ancestors may trace a process, and the native debugger is not one.
        libc.prctl(_PR_SET_PTRACER, adapter)
        if hold and libc.ptrace(_PTRACE_TRACEME, 0, None, None) != 0:
            raise PermissionError

    try:
        # Not trio's open_process: it forks on a worker thread, whose end would fire the death signal.
        process = subprocess.Popen(
            arguments,
            env={name: value for name, value in {**os.environ, **env}.items() if value is not None},
            pass_fds=() if inherited_fd is None else (inherited_fd,),
            preexec_fn=prepare,
            **how,
        )
    except subprocess.SubprocessError:
        raise StartError(
            "This system denies ptrace, which the native engine needs: allow it (kernel.yama.ptrace_scope"
            ' at most 1; SYS_PTRACE in a container) or use "engine": "soft".'
        ) from None
    except (OSError, ValueError) as error:
        raise StartError(f"Cannot start {arguments[0]}: {error}.") from None
    if hold:
        os.waitpid(process.pid, 0)
        libc.ptrace(_PTRACE_DETACH, process.pid, None, ctypes.c_void_p(signal.SIGSTOP))
    return process


def _serve(path: str) -> int:
    channel = socket.socket(socket.AF_UNIX)
    channel.connect(path)
    data, fds, _, _ = socket.recv_fds(channel, 1, 1)
    order = json.loads(data + channel.makefile("rb").readline())
    if fds and (number := order["inherited_fd"]) != fds[0]:
        # The command names the descriptor by the number that it has in the adapter.
        moved = socket.socket(fileno=fcntl.fcntl(channel, fcntl.F_DUPFD_CLOEXEC, number + 1))
        channel.close()
        channel = moved
        os.dup2(fds[0], number)
        os.close(fds[0])
    for key in (signal.SIGINT, signal.SIGQUIT):
        signal.signal(key, lambda *_: None)  # Ctrl-C is for the program, which would inherit SIG_IGN.
    try:
        process = start(**order)
    except StartError as error:
        channel.sendall(json.dumps(str(error)).encode() + b"\n")
        return 1
    if fds:
        os.close(order["inherited_fd"])
    # Ctrl-Z suspends us with the program. The kernel wakes us when the adapter speaks or dies.
    fcntl.fcntl(channel, fcntl.F_SETOWN, os.getpid())
    fcntl.fcntl(channel, fcntl.F_SETSIG, signal.SIGCONT)
    fcntl.fcntl(channel, fcntl.F_SETFL, os.O_ASYNC)
    channel.sendall(b"%d\n" % process.pid)
    watched = [channel.fileno(), open_pidfd(process.pid)]
    while channel.fileno() in select.select(watched, [], [])[0]:
        if (byte := channel.recv(1)) == RELEASE:
            return process.wait()
        if byte != ASK_TO_END:
            process.kill()
            break
        process.terminate()
    status = process.wait()
    channel.sendall(b"%d\n" % status)
    return status if status >= 0 else 128 - status


if __name__ == "__main__":
    try:
        sys.exit(_serve(sys.argv[1]))
    except OSError, ValueError:
        sys.exit("mono-dap: the debugging session is over.")
