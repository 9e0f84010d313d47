"""A task that lives as long as a block."""

from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager

import trio


@asynccontextmanager
async def background(task: Callable[[], Awaitable[None]]) -> AsyncIterator[None]:
    """Runs a task beside the block, also while that cleans up after a cancellation.

    An error of the block comes out as itself, not in a group.
    """
    failure: Exception | None = None
    scope = trio.CancelScope(shield=True)

    async def run() -> None:
        with scope:
            await task()

    async with trio.open_nursery() as nursery:
        nursery.start_soon(run)
        try:
            yield
        except Exception as error:  # noqa: BLE001
            failure = error
        finally:
            scope.cancel()
    if failure is not None:
        raise failure
