"""The soft engine: a client of the debugger agent inside the Mono runtime."""

from collections.abc import AsyncIterator, Callable
from contextlib import AbstractAsyncContextManager, asynccontextmanager, suppress
from functools import partial

import trio

from mono_dap.engine.errors import DebugError, Disconnected
from mono_dap.engine.process import Preparation, Spawn
from mono_dap.engine.soft.agent import Agent
from mono_dap.engine.soft.engine import SoftEngine
from mono_dap.engine.soft.network import connected_pair
from mono_dap.engine.tasks import background

GREETING_SECONDS = 30
_FAREWELL_SECONDS = 2


@asynccontextmanager
async def launch(spawn: Spawn, *, search_paths: tuple[str, ...]) -> AsyncIterator[SoftEngine]:
    """The runtime inherits a socket that is already connected, so no port stays open for anyone else."""
    ours, theirs = connected_pair()
    with ours:
        with theirs:
            option = f"--debugger-agent=transport=socket-fd,address={theirs.fileno()}"
            # After a native crash, Mono's own report writes files and then spins, telling the agent of it.
            await spawn(
                Preparation([option], debug_settings=["no-gdb-backtrace"], inherited_fd=theirs.fileno())
            )
        agent = Agent(ours)
        try:
            with trio.fail_after(GREETING_SECONDS):
                await agent.handshake()
        except Disconnected, trio.TooSlowError:
            raise DebugError(
                "The runtime did not start Mono's debugger agent. Check runtimeExecutable and runtimeArgs."
            ) from None
        async with _serving(agent, search_paths, suspended=True) as engine:
            await agent.negotiate()
            yield engine


@asynccontextmanager
async def attach(
    meeting: AbstractAsyncContextManager[Agent],
    *,
    search_paths: tuple[str, ...],
    must_exit: Callable[[], bool],
) -> AsyncIterator[SoftEngine]:
    """However the block is left, the program runs on and takes another debugger, unless it `must_exit`."""
    async with meeting as agent, _serving(agent, search_paths, suspended=False) as engine:
        try:
            with trio.move_on_after(GREETING_SECONDS) as patience:
                await agent.negotiate()
                await agent.learn_start()
            if patience.cancelled_caught:
                raise DebugError("The program's debugger agent stopped answering. Restart the program.")
            yield engine
        finally:
            with trio.move_on_after(_FAREWELL_SECONDS, shield=True), suppress(DebugError):
                await (agent.exit(0) if must_exit() else agent.dispose())


@asynccontextmanager
async def _serving(
    agent: Agent, search_paths: tuple[str, ...], *, suspended: bool
) -> AsyncIterator[SoftEngine]:
    """The connection is served until the block is left, even once cancelled, so that it can say goodbye."""
    engine = SoftEngine(agent, search_paths)
    async with background(partial(engine.serve, suspended)):
        yield engine
