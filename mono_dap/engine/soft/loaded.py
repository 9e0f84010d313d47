"""The agent's assemblies as our modules. An assembly has one id in each domain that uses it."""

from collections.abc import Collection, Iterable
from itertools import filterfalse

from mono_dap.engine.modules import Module
from mono_dap.engine.soft.agent import Agent
from mono_dap.engine.soft.connection import AgentError
from mono_dap.engine.soft.images import Images, can_wait
from mono_dap.engine.types import TypeSystem


class LoadedModules:
    def __init__(self, agent: Agent, types: TypeSystem, search_paths: tuple[str, ...]) -> None:
        self._agent = agent
        self._types = types
        self._images = Images(agent, search_paths)
        self.neighbours = self._images.neighbours
        self._by_id: dict[int, Module] = {}
        self._by_image: dict[tuple[str, str], Module] = {}
        self._ids: dict[Module, dict[int, int]] = {}
        self._any_id: dict[Module, int] = {}
        self._domain_of: dict[int, int] = {}
        self.domains: list[int] = []

    def __getitem__(self, assembly: int) -> Module:
        return self._by_id[assembly]

    def get(self, assembly: int) -> Module | None:
        return self._by_id.get(assembly)

    def domain_of(self, assembly: int) -> int:
        return self._domain_of[assembly]

    async def learn(self, assemblies: Iterable[int], domain: int | None = None) -> None:
        """Makes these ids known. Their types can turn up before the agent announces them."""
        agent = self._agent
        assemblies = list(dict.fromkeys(assemblies))
        unknown = [each for each in assemblies if each not in self._by_id]
        asked = [(each, agent.assembly_name(each), agent.assembly_module(each)) for each in unknown]
        homes = dict.fromkeys(unknown, domain) if domain else await self._homes(unknown)
        infos = [agent.module_info(await module_id) for *_, module_id in asked]
        for (assembly, name, _), reply in zip(asked, infos, strict=True):
            info, simple_name = await reply, (await name).partition(",")[0]
            module = self._by_image.get((info.path, info.mvid))
            if module is None:
                module = self._by_image[info.path, info.mvid] = self._images.module(simple_name, info)
                self._types.add(module)
            self._by_id[assembly] = module
            self._domain_of[assembly] = homes[assembly]
            self._ids.setdefault(module, {})[homes[assembly]] = assembly
            self._any_id.setdefault(module, assembly)
        for assembly in assemblies:
            module = self.get(assembly)
            if module and not (can_wait(module) or (module.path and module.outline)):
                await self._images.settle(module, assembly)

    async def learn_loaded(self, assembly: int) -> list[Module]:
        """An assembly that the agent announces, with others that it is yet to announce.

        It saves loads up until it next compiles a method, and then halts for each in turn.
        """
        root = self.domains[0]
        listing = None if assembly in self._by_id else self._agent.domain_assemblies(root)
        await self.learn(loaded := [assembly])
        if listing and isinstance(listed := await listing.outcome(), list):
            if fresh := list(filterfalse(self._by_id.__contains__, listed)):
                await self.learn(fresh, root)
            loaded += fresh
        return [self._by_id[each] for each in loaded]

    async def need(self, assemblies: Iterable[int]) -> None:
        """Like `learn`, for assemblies whose types are about to be read, with those that they refer to."""
        await self.learn(assemblies := set(assemblies))
        for assembly in assemblies:
            module = self._by_id[assembly]
            await self._images.settle(module, assembly)
            # Where the file is the program's own, so are the class libraries, and they are read on demand.
            if module.assembly and (module.assembly.path is None or module.assembly.path != module.path):
                for other in map(self._types.module_named, module.assembly.references):
                    if other and other in self._any_id:
                        await self._images.settle(other, self._any_id[other])

    async def _homes(self, assemblies: list[int]) -> dict[int, int]:
        """The domain to which each id belongs."""
        agent = self._agent
        if agent.features.assembly_domains or not assemblies:
            return {each: await reply for each, reply in [(a, agent.assembly_domain(a)) for a in assemblies]}
        homes = dict.fromkeys(assemblies, self.domains[0])
        for domain in self.domains[1:]:
            if isinstance(found := await agent.domain_assemblies(domain).outcome(), list):
                homes |= dict.fromkeys(found, domain)
        return homes

    async def learn_domain(self, domain: int) -> list[Module]:
        assemblies = await self._agent.domain_assemblies(domain).outcome()
        if isinstance(assemblies, AgentError):
            return []
        await self.learn(assemblies, domain)
        return [self._by_id[assembly] for assembly in assemblies]

    async def id_in(self, module: Module, domain: int) -> int | None:
        if domain not in self._ids.get(module, ()):
            await self.learn_domain(domain)
        return self._ids.get(module, {}).get(domain)

    async def any_ids(self, modules: Collection[Module]) -> dict[Module, int]:
        """An id for each of the modules that is still loaded, for commands to which the domain is nothing."""
        known = self._any_id
        if not all(map(known.get, modules)):
            for domain in tuple(self.domains):
                await self.learn_domain(domain)
        return {module: known[module] for module in modules if module in known}

    def forget_domain(self, domain: int) -> None:
        if domain in self.domains:
            self.domains.remove(domain)
        for module, ids in self._ids.items():
            if ids.pop(domain, None):
                del self._any_id[module]
                if ids:
                    self._any_id[module] = next(iter(ids.values()))

    def forget(self, module: Module) -> None:
        del self._ids[module]
        self._any_id.pop(module, None)
        self._by_id = {assembly: other for assembly, other in self._by_id.items() if other is not module}
        self._by_image = {image: other for image, other in self._by_image.items() if other is not module}
        self._types.remove(module)
