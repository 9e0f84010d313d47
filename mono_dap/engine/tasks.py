"""Ways to run something that trio lacks."""

import types
from collections.abc import AsyncIterator, Awaitable, Callable, Generator
from contextlib import asynccontextmanager
from typing import Any

import trio

_CLEANUP_SECONDS = 3


@types.coroutine
def noting_wait[T](work: Awaitable[T], on_wait: Callable[[], None]) -> Generator[Any, Any, T]:
    """Awaits something, and calls `on_wait` if it cannot finish at once, before any other task runs."""
    steps = work.__await__()
    try:
        trap = steps.send(None)
        on_wait()
        while True:  # Trio resumes a task by sending, never by throwing, and also when it cancels it.
            trap = steps.send((yield trap))
    except StopIteration as end:
        result: T = end.value
        return result


@asynccontextmanager
async def taking(lock: trio.Lock) -> AsyncIterator[None]:
    """Like the lock itself, but lets no other task run first if it is free."""
    await trio.lowlevel.checkpoint_if_cancelled()
    if lock.locked():
        await lock.acquire()
    else:
        lock.acquire_nowait()
    try:
        yield
    finally:
        lock.release()


@asynccontextmanager
async def background(task: Callable[[], Awaitable[None]]) -> AsyncIterator[None]:
    """Runs a task beside the block, also while that cleans up after a cancellation.

    The cleaning up gets a few seconds. Then the task is cancelled, which ends every wait, shielded or not,
    for a peer that it serves and that has stopped answering. An error of the block comes out as itself,
    not in a group.
    """
    failure: Exception | None = None
    scope = trio.CancelScope(shield=True)
    left = trio.Event()

    async def run() -> None:
        with scope:
            await task()

    async with trio.open_nursery() as nursery:
        nursery.start_soon(run)
        nursery.start_soon(_limit_once_cancelled, scope, left)
        try:
            yield
        except Exception as error:  # noqa: BLE001
            failure = error
        finally:
            scope.cancel()
            left.set()
    if failure is not None:
        raise failure


async def _limit_once_cancelled(scope: trio.CancelScope, left: trio.Event) -> None:
    try:
        await left.wait()
    finally:
        scope.deadline = trio.current_time() + _CLEANUP_SECONDS
