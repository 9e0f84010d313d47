"""Small, stable numbers for the agent's thread objects."""

from collections.abc import Container

from mono_dap.engine.errors import DebugError
from mono_dap.engine.interface import Thread
from mono_dap.engine.soft.agent import Agent
from mono_dap.engine.soft.connection import AgentError, Reply

_Asked = tuple[Reply[list[int]], dict[int, Reply[str]]]


class Threads:
    def __init__(self, agent: Agent) -> None:
        self._agent = agent
        self._numbers: dict[int, int] = {}
        self._objects: dict[int, int] = {}
        self._named: dict[int, Thread] = {}
        self._last_number = 0
        self._ahead: _Asked | None = None

    @property
    def count(self) -> int:
        return len(self._objects)

    def knows(self, handle: int) -> bool:
        return handle in self._numbers

    def add(self, handle: int) -> int:
        if (number := self._numbers.get(handle)) is None:
            number = self._last_number = self._last_number + 1
            self._numbers[handle] = number
            self._objects[number] = handle
            self._ahead = None
        return number

    def remove(self, handle: int) -> int | None:
        number = self._numbers.pop(handle, None)
        if number is not None:
            self._objects.pop(number, None)
            self._named.pop(handle, None)
        return number

    async def number(self, handle: int) -> int:
        """The thread that an event names, which in another AppDomain is by an object of that domain."""
        if handle not in self._numbers:
            agent = self._agent
            listed = [other for other in await agent.all_threads() if agent.is_thread(other)]
            wanted, *identities = map(agent.thread_identity, [handle, *listed])
            for other, identity in zip(listed, identities, strict=True):
                if await identity.outcome() == await wanted:
                    self._numbers[handle] = self.add(other)
        return self.add(handle)

    async def records(self, known: Container[int]) -> dict[int, int]:
        """The address of the runtime's record of each thread that is not known yet."""
        agent = self._agent
        listed = {self.add(handle): handle for handle in await agent.all_threads() if agent.is_thread(handle)}
        asked = {n: agent.thread_identity(handle) for n, handle in listed.items() if n not in known}
        return {n: found for n, reply in asked.items() if isinstance(found := await reply.outcome(), int)}

    async def any_vanished(self) -> bool:
        """Whether a thread is gone though its end was not reported. An idle finalizer is merely unlisted."""
        agent, known = self._agent, set(self._objects.values())
        for handle in known.difference(await agent.all_threads()):
            if agent.is_thread(handle) and await agent.thread_name(handle).outcome() != "Finalizer":
                return True
        return False

    async def held_object(self, number: int) -> int:
        """The object of a thread that is halted and alive."""
        handle = self._objects.get(number, 0)
        if not self._agent.is_held(handle):
            await self._agent.all_threads()
        if not self._agent.is_held(handle):
            raise DebugError(f"There is no stopped thread {number}.")
        return handle

    def read_ahead(self) -> None:
        """Has the next write ask for what `all` needs, as every editor wants that after a stop."""
        self._ahead = self._ask()

    def forget_ahead(self) -> None:
        """Code is about to run, which may name a thread."""
        self._ahead = None

    def _ask(self) -> _Asked:
        agent = self._agent
        # A thread can be named only once, so only the nameless are asked again.
        nameless = (h for h in self._objects.values() if h not in self._named and agent.is_thread(h))
        return agent.all_threads(), {handle: agent.thread_name(handle) for handle in nameless}

    async def all(self) -> list[Thread]:
        agent = self._agent
        (listing, early), self._ahead = self._ahead or self._ask(), None
        handles = [handle for handle in await listing if agent.is_thread(handle)]
        threads = [thread for handle in handles if (thread := self._named.get(handle))]
        asked = [
            (h, self.add(h), early.get(h) or agent.thread_name(h)) for h in handles if h not in self._named
        ]
        for handle, number, reply in asked:
            name = await reply.outcome()
            if not isinstance(name, AgentError):
                threads.append(Thread(number, name or None))
                if name:
                    self._named[handle] = threads[-1]
        return sorted(threads, key=lambda thread: thread.id)
