"""Serves one session on standard input and output, or on a loopback port."""

import os
import signal
import socket
import sys

import trio

import mono_dap.dap.requests  # noqa: F401 - importing the handlers registers them.
from mono_dap.dap.dispatch import Dispatcher
from mono_dap.dap.session import Session
from mono_dap.engine.pipes import Outbox
lazy from mono_dap.dap.listening import first_client

_FAREWELL_SECONDS = 2
_LAST_RESORT_SECONDS = 20


def serve(port: int | None) -> int:
    """Returns the exit status when the session is over."""
    if port is None:
        return _serve_on(sys.stdin.fileno(), sys.stdout.fileno())
    try:
        listener = socket.create_server(("127.0.0.1", port))
    except (OSError, OverflowError) as error:
        print(f"mono-dap: cannot listen on port {port}: {error}. Choose another port.", file=sys.stderr)
        return 1
    with listener:
        print(f"mono-dap: listening on 127.0.0.1:{listener.getsockname()[1]}", file=sys.stderr, flush=True)
        try:
            client, received = first_client(listener)
        except KeyboardInterrupt:
            return 128 + signal.SIGINT
    with client:
        client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        return _serve_on(client.fileno(), client.fileno(), received)


def _serve_on(incoming: int, outgoing: int, received: bytes = b"") -> int:
    was_blocking = {fd: os.get_blocking(fd) for fd in (incoming, outgoing)}
    try:
        for fd in was_blocking:
            os.set_blocking(fd, False)
        return trio.run(_run_session, incoming, outgoing, received)
    finally:
        for fd, blocking in was_blocking.items():
            os.set_blocking(fd, blocking)


async def _run_session(incoming: int, outgoing: int, received: bytes) -> int:
    outbox = Outbox(outgoing)

    async def close_on_signal() -> None:
        with trio.open_signal_receiver(signal.SIGTERM, signal.SIGINT, signal.SIGHUP) as signals:
            async for _ in signals:
                session.closed.set()

    async def close_when_unheard() -> None:
        await outbox.broken.wait()
        session.closed.set()

    async with trio.open_nursery() as nursery:
        session = Session(nursery, outbox)
        for task in (outbox.run, close_on_signal, close_when_unheard):
            nursery.start_soon(task)
        dispatcher = Dispatcher(session, nursery, incoming, received)
        await session.closed.wait()
        signal.alarm(_LAST_RESORT_SECONDS)  # What we started is tied to our life, and ends with it.
        await session.debugger.end()
        with trio.move_on_after(_FAREWELL_SECONDS):
            await dispatcher.answer_the_rest()
            await outbox.drained()
        nursery.cancel_scope.cancel()
    return int(dispatcher.is_broken)
