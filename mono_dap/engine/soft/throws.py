"""The agent's exception requests.

The agent calls an exception caught even when only the runtime's own wrapper around a thread catches it.
So it is told to count as caught only what is caught outside the core library, where those wrappers are.
"""

from mono_dap.engine.interface import Throws
from mono_dap.engine.modules import Module
from mono_dap.engine.soft.agent import Agent
from mono_dap.engine.soft.connection import Reply
from mono_dap.engine.soft.loaded import LoadedModules
from mono_dap.engine.soft.wire import AgentEvent, EventKind
from mono_dap.engine.types import TypeSystem


class ThrowRequests:
    def __init__(self, agent: Agent, types: TypeSystem, modules: LoadedModules) -> None:
        self.wanted = Throws.NONE
        self._agent = agent
        self._types = types
        self._modules = modules
        self._requests: dict[str, Reply[int]] = {}
        self._catchers: list[Module] = []

    async def update(self) -> None:
        """Brings the requests in line with `wanted`. The caller flushes."""
        agent, requests = self._agent, self._requests
        if self.wanted is not Throws.NONE and self._catchers != self._types.modules:
            await self._list_catchers()
        for name, is_wanted in (
            ("escaping", self.wanted is not Throws.NONE),
            ("all", self.wanted is Throws.ALL),
        ):
            if is_wanted != (name in requests):
                await self._replace(name, agent.watch_exceptions(caught=name == "all") if is_wanted else None)

    async def escapes(self, events: list[AgentEvent]) -> bool:
        """Whether the agent has found no handler for an exception outside the core library."""
        escaping = self._requests.get("escaping")
        return escaping is not None and await escaping in {event.request for event in events}

    async def _list_catchers(self) -> None:
        self._catchers, corlib = list(self._types.modules), self._types.corlib
        ids = await self._modules.any_ids([module for module in self._catchers if module is not corlib])
        await self._replace("catchers", self._agent.narrow_caught([*ids.values()]))

    async def _replace(self, name: str, request: Reply[int] | None) -> None:
        old = self._requests.pop(name, None)
        if request is not None:
            self._requests[name] = request
        if old is not None:
            self._agent.clear_request(EventKind.EXCEPTION, await old)
