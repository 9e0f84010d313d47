"""Two engines that halt one process, taking turns.

The agent's halts hold the managed threads. The native debugger's freeze all of them, the agent's too.
Whoever reads the events sees only one engine's halts at a time, and the other's wait until those are
answered. Meanwhile, and for any command that must reach a frozen agent, the agent's thread runs alone.
"""

import math
from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext, suppress

import trio

from mono_dap.engine.errors import DebugError, Disconnected
from mono_dap.engine.events import Event, Halt, Remark
from mono_dap.engine.interface import CodeLocation, Engine
from mono_dap.engine.soft.engine import SoftEngine
lazy from mono_dap.engine.native.engine import NativeEngine

_PATIENCE_SECONDS = 2
_PING_SECONDS = 0.5
_PASSED_OVER = "A stop in C was passed over: it kept Mono's debugger agent from answering for another thread."
_STUCK = (
    "Mono's debugger agent cannot answer, as the program stopped in C while the runtime was busy: "
    "continue, and ask again."
)


class AgentStuck(DebugError):
    """The agent needs something that a frozen thread holds."""


class Turns:
    def __init__(self, soft: SoftEngine, nursery: trio.Nursery) -> None:
        self._soft = soft
        self._nursery = nursery
        self._outbox, self.events = trio.open_memory_channel[Event](math.inf)
        self._holder: Engine = soft
        self._shown = 0
        self._waiting: list[Halt] = []
        self._other: Engine = soft
        self._freezes = 0
        self._agent_users = 0
        self._changed = trio.Event()
        self._thawing = trio.Lock()

    @property
    def is_native(self) -> bool:
        """Whether the halt that is being looked at is the native engine's."""
        return self._shown > 0 and self._holder is not self._soft

    @property
    def is_frozen(self) -> bool:
        return self._freezes > 0

    def note_freeze(self) -> None:
        """The native engine has halted. `report` or `thaw` follows."""
        self._freezes += 1
        self._changed.set()

    def report(self, engine: Engine, event: Event) -> None:
        if isinstance(event, Halt):
            if self._shown and engine is not self._holder:
                self._other = engine
                self._waiting.append(event)
                return
            self._holder = engine
            self._shown += 1
        self._outbox.send_nowait(event)

    async def resume(self) -> None:
        holder = self._holder
        with trio.CancelScope(shield=True):
            await (holder.resume() if holder is self._soft else self.thaw(holder))
        self._shown -= 1
        if not self._shown:
            waiting, self._waiting = self._waiting, []
            for halt in waiting:
                self.report(self._other, halt)
            self._changed.set()

    async def thaw(self, native: Engine) -> None:
        self._freezes -= 1
        self._changed.set()
        # One stop can be several halts. Until the last is answered, the agent may be running alone for good.
        async with nullcontext() if self.is_frozen else self._thawing:
            await native.resume()

    @contextmanager
    def agent_awake(self) -> Iterator[None]:
        self._agent_users += 1
        self._changed.set()
        try:
            yield
        finally:
            self._agent_users -= 1
            self._changed.set()

    def start(self, task: Callable[[], Awaitable[None]]) -> None:
        """Runs a task for as long as the engines last. A request can still be under way after that."""
        try:
            self._nursery.start_soon(task)
        except RuntimeError:
            raise Disconnected from None

    async def ask_agent[T](
        self, ask: Callable[[], Awaitable[T]], undo: Callable[[T], Awaitable[None]] | None = None
    ) -> T:
        """A freeze can catch a collection under way, and the agent is then stuck until the thaw.

        Whoever asks must not wait for that, as the thaw may be waiting for them. `undo` gets a late answer.
        """
        answer, answers = trio.open_memory_channel[T | Exception](1)

        async def run() -> None:
            try:
                with self.agent_awake():
                    outcome: T | Exception = await ask()
            except trio.Cancelled:
                with suppress(trio.BrokenResourceError):
                    answer.send_nowait(Disconnected())
                raise
            except Exception as error:  # noqa: BLE001 - it is raised where the question was asked.
                outcome = error
            try:
                answer.send_nowait(outcome)
            except trio.BrokenResourceError:
                if undo and not isinstance(outcome, Exception):
                    with suppress(DebugError):
                        await undo(outcome)

        self.start(run)
        with answers:
            while True:
                was_frozen = self.is_frozen
                with trio.move_on_after(_PATIENCE_SECONDS):
                    if isinstance(outcome := await answers.receive(), Exception):
                        raise outcome
                    return outcome
                if was_frozen and self.is_frozen:
                    raise AgentStuck(_STUCK)

    async def add_breakpoints(self, locations: Sequence[CodeLocation]) -> list[int | str]:
        """The agent's, in a process that may be frozen."""

        async def undo(planted: list[int | str]) -> None:
            await self._soft.remove_breakpoints([each for each in planted if isinstance(each, int)])

        try:
            return await self.ask_agent(lambda: self._soft.add_breakpoints(locations), undo)
        except AgentStuck as error:
            return [str(error)] * len(locations)

    async def pass_over_if_stuck(self, native: Engine, halt: Halt) -> None:
        """A freeze that waits for a halt of the agent's can keep that from ever being answered."""
        with suppress(DebugError):
            while halt in self._waiting:
                try:
                    await self.ask_agent(self._soft.ping)
                    await trio.sleep(_PING_SECONDS)
                except AgentStuck:
                    if halt in self._waiting and self._other is native:
                        self._waiting.remove(halt)
                        self.report(native, Remark(_PASSED_OVER))
                        await self.thaw(native)
                        return

    async def keep_agent_awake(self, native: NativeEngine) -> None:
        while True:
            await self._change()
            if self._needs_agent:
                with suppress(DebugError):
                    async with self._thawing, native.agent_running():
                        while self._needs_agent:
                            await self._change()

    @property
    def _needs_agent(self) -> bool:
        return self.is_frozen and (self._agent_users > 0 or (self._shown > 0 and not self.is_native))

    async def _change(self) -> None:
        await self._changed.wait()
        self._changed = trio.Event()
