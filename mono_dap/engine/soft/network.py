"""The ways in which a connection to an agent comes about."""

import os
import socket
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress

import trio

from mono_dap.engine.errors import DebugError, Disconnected
from mono_dap.engine.soft.agent import Agent
from mono_dap.engine.soft.wire import ProtocolError

_RETRY_SECONDS = 0.05
_CONNECT_SECONDS = 10
_LISTEN_SECONDS = 300
_STRANGER_SECONDS = 5
_OPTION = "--debugger-agent=transport=dt_socket,address="


def connected_pair() -> tuple[socket.socket, socket.socket]:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        ours = socket.socket()
        ours.connect(listener.getsockname())
        while True:
            theirs, peer = listener.accept()
            if peer == ours.getsockname():
                return ours, theirs
            theirs.close()  # Another local user was quicker.


@asynccontextmanager
async def connect(host: str, port: int, seconds: float | None) -> AsyncIterator[Agent]:
    """Tries until an agent greets us. A forwarded port accepts and hangs up while nothing is behind it."""
    place, seconds = f"{host}:{port}", seconds or _CONNECT_SECONDS
    deadline = trio.current_time() + seconds
    reason = "no answer"
    while trio.current_time() < deadline:
        sock = None
        with trio.move_on_at(deadline):
            try:
                stream = await trio.open_tcp_stream(host, port)
            except socket.gaierror, UnicodeError:
                raise DebugError(f"Cannot find the host of {place}: correct address.") from None
            except OSError:
                reason = "nothing listens there"
            else:
                sock = _plain(stream.socket)
        if sock:
            with sock:
                agent, reason = None, "it is silent, as it is while another debugger is attached"
                try:
                    with trio.move_on_at(deadline):
                        agent = await _greeted(sock)
                except Disconnected:
                    reason = "it hangs up"
                except ProtocolError:
                    raise DebugError(f"{place} is not Mono's debugger agent: correct port.") from None
                if agent:
                    yield agent
                    return
        await trio.sleep(_RETRY_SECONDS)
    raise DebugError(
        f"Could not attach to {place} within {seconds:g} s ({reason}): "
        f"start the program with {_OPTION}{place},server=y,suspend=n."
    )


@asynccontextmanager
async def accept(
    host: str, port: int, seconds: float | None, say: Callable[[str], None]
) -> AsyncIterator[Agent]:
    """Waits for one agent to call, and then stops listening. Other callers are dropped."""
    seconds = seconds or _LISTEN_SECONDS
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = trio.socket.from_stdlib_socket(socket.create_server((host, port), family=family))
    except (OSError, UnicodeError, TypeError) as error:
        number = getattr(error, "errno", None) or 0
        reason = os.strerror(number) if number > 0 else "unknown host"
        raise DebugError(f"Cannot listen on {host}:{port} ({reason}): correct address or port.") from None
    with listener:
        place = f"{host}:{listener.getsockname()[1]}"
        say(f"Waiting for a program started with {_OPTION}{place}\n")
        deadline = trio.current_time() + seconds
        while trio.current_time() < deadline:
            caller = None
            with trio.move_on_at(deadline):
                caller, _ = await listener.accept()
            if caller:
                with _plain(caller) as sock:
                    agent = None
                    with trio.move_on_after(_STRANGER_SECONDS), suppress(DebugError):
                        agent = await _greeted(sock)
                    if agent:
                        listener.close()
                        yield agent
                        return
    raise DebugError(f"No program connected to {place} within {seconds:g} s: start it with {_OPTION}{place}.")


def _plain(sock: trio.socket.SocketType) -> socket.socket:
    return socket.socket(fileno=sock.detach())


async def _greeted(sock: socket.socket) -> Agent:
    agent = Agent(sock)
    await agent.handshake()
    return agent
