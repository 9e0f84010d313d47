"""The soft engine: a client of the debugger agent inside the Mono runtime."""

import socket
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import trio

from mono_dap.engine.errors import DebugError, Disconnected
from mono_dap.engine.interface import Engine
from mono_dap.engine.process import Preparation, Spawn
from mono_dap.engine.soft.agent import Agent
from mono_dap.engine.soft.engine import SoftEngine

GREETING_SECONDS = 30


@asynccontextmanager
async def launch(spawn: Spawn, *, search_paths: tuple[str, ...]) -> AsyncIterator[Engine]:
    """The runtime inherits a socket that is already connected, so no port stays open for anyone else."""
    ours, theirs = _connected_pair()
    with ours:
        with theirs:
            option = f"--debugger-agent=transport=socket-fd,address={theirs.fileno()}"
            await spawn(Preparation(runtime_options=[option], inherited_fd=theirs.fileno()))
        agent = Agent(ours)
        try:
            with trio.fail_after(GREETING_SECONDS):
                await agent.handshake()
        except (Disconnected, trio.TooSlowError):
            raise DebugError(
                "The runtime did not start Mono's debugger agent. Check runtimeExecutable and runtimeArgs."
            ) from None
        engine = SoftEngine(agent, search_paths)
        async with trio.open_nursery() as nursery:
            nursery.start_soon(engine.serve, True)
            await agent.negotiate()
            yield engine
            nursery.cancel_scope.cancel()


def _connected_pair() -> tuple[socket.socket, socket.socket]:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        ours = socket.socket()
        ours.connect(listener.getsockname())
        while True:
            theirs, peer = listener.accept()
            if peer == ours.getsockname():
                return ours, theirs
            theirs.close()  # Another local user was quicker.
