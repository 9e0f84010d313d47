"""The agent's type, method and field ids as our types, methods and fields, and back."""

from collections.abc import Collection, Iterable, Sequence

from mono_dap.engine.errors import DebugError
from mono_dap.engine.modules import Module
from mono_dap.engine.reflection_names import escaped, innermost, reflection_name
from mono_dap.engine.soft.agent import Agent
from mono_dap.engine.soft.loaded import LoadedModules
from mono_dap.engine.types import Field, Method, Type, TypeSystem


class Mirrors:
    def __init__(self, agent: Agent, system: TypeSystem, modules: LoadedModules) -> None:
        self._agent = agent
        self._system = system
        self._modules = modules
        self.types: dict[int, Type] = {}
        self.methods: dict[int, Method | str] = {}
        """An emitted method has only a name."""
        self._type_ids: dict[tuple[Type, int], int] = {}
        self._method_domains: dict[int, int] = {}
        self._method_ids: dict[tuple[Method, int], int] = {}
        self._field_ids: dict[int, dict[Field, int]] = {}

    async def learn_types(self, type_ids: Iterable[int]) -> None:
        """Puts these ids into `types`, asking for each level of their arguments and elements in one write."""
        infos = self._agent.type_infos
        unknown = {type_id for type_id in type_ids if type_id not in self.types}
        level, seen = unknown, set(unknown)
        while level:
            for reply in [self._agent.type_info(type_id) for type_id in level if type_id not in infos]:
                await reply
            await self._modules.need(infos[type_id].assembly for type_id in level)
            level = {part for type_id in level for part in self._parts(type_id)} - seen - self.types.keys()
            seen |= level
        for type_id in unknown:
            self._build(type_id)

    def _parts(self, type_id: int) -> list[int]:
        info = self._agent.type_infos[type_id]
        if info.element or info.is_parameter or info.is_definition:
            return [info.element] if info.element else []
        if self._modules[info.assembly].assembly is None:
            return [info.base] if info.base else []
        return info.arguments

    def _build(self, type_id: int) -> Type:
        if found := self.types.get(type_id):
            return found
        system, info = self._system, self._agent.type_infos[type_id]
        module = self._modules[info.assembly]
        parts = [self._build(part) for part in self._parts(type_id)]
        if info.is_pointer:
            found = system.pointer(parts[0])
        elif info.rank:
            found = system.array(parts[0], 0 if info.name.endswith("[]") else info.rank)
        elif info.is_parameter:
            found = system.unknown(info.name)
        elif module.assembly is None:
            found = system.unknown(info.full_name)
            found.base = parts[0] if parts else None
        else:
            found = system.named(module, module.assembly.type(info.token), parts)
        self.types[type_id] = found
        self._type_ids[found, self._modules.domain_of(info.assembly)] = type_id
        return found

    async def learn_methods(self, method_ids: Iterable[int]) -> None:
        agent = self._agent
        asked = [
            (
                method_id,
                agent.method_name(method_id),
                agent.method_owner(method_id),
                agent.method_info(method_id),
            )
            for method_id in set(method_ids) - self.methods.keys()
        ]
        needed = []
        for _, _, owner_id, info in asked:
            needed += [await owner_id, *(await info).arguments]
        await self.learn_types(needed)
        for method_id, name, owner_id, info in asked:
            owner, token = self.types[await owner_id], (await info).token
            self._method_domains[method_id] = self._modules.domain_of(
                agent.type_infos[await owner_id].assembly
            )
            if owner.definition is None or not token:
                self.methods[method_id] = f"{owner.name}.{await name}" if token else await name
            else:
                arguments = [self.types[argument] for argument in (await info).arguments]
                definition = owner.definition.assembly.method(token)
                self.methods[method_id] = self._system.method(owner, definition, arguments)

    def domain_of_method(self, method_id: int) -> int:
        return self._method_domains[method_id]

    async def type_id(self, wanted: Type, domain: int) -> int:
        """The id of a type in a domain, which the runtime creates if it has not needed the type yet."""
        if found := self._type_ids.get((wanted, domain)):
            return found
        home = innermost(wanted).module
        assembly = await self._modules.id_in(home, domain) if home and wanted.is_closed else None
        found = assembly and await self._agent.type_by_name(assembly, reflection_name(wanted))
        if not found:
            raise DebugError(f"The type {wanted.name} is not available in this frame's AppDomain.")
        await self.learn_types([found])
        return found

    async def method_id(self, wanted: Method, domain: int) -> int:
        if (found := self._method_ids.get((wanted, domain))) is None:
            assert wanted.owner.definition is not None
            ids = await self._agent.type_methods(await self.type_id(wanted.owner, domain))
            found = ids[wanted.token - wanted.owner.definition.methods[0].token]
            if wanted.arguments:
                type_ids = [await self.type_id(argument, domain) for argument in wanted.arguments]
                found = await self._agent.bind_method(found, type_ids)
            self._method_ids[wanted, domain] = found
        return found

    async def definition_ids(self, wanted: Collection[tuple[Module, int]]) -> dict[tuple[Module, int], int]:
        """The ids of those methods, each a module and a token, that the runtime can load."""
        agent, found = self._agent, {}
        assemblies = await self._modules.any_ids({module for module, _ in wanted})
        wanted = [(module, token) for module, token in wanted if module in assemblies]
        if agent.features.tokens:
            for key, reply in [(key, agent.method_by_token(assemblies[key[0]], key[1])) for key in wanted]:
                if isinstance(method_id := await reply.outcome(), int):
                    found[key] = method_id
            return found
        for module, token in wanted:
            assert module.assembly is not None
            owner = module.assembly.method(token).declaring_type
            type_id = await agent.type_by_name(assemblies[module], escaped(owner.full_name)).outcome()
            if isinstance(type_id, int) and type_id:
                found[module, token] = (await agent.type_methods(type_id))[token - owner.methods[0].token]
        return found

    async def harmless_method(self) -> int:
        """A static method that every runtime has."""
        root = self._system.core("System", "Object")
        assert root.definition is not None
        definition = next(method for method in root.definition.methods if method.name == "ReferenceEquals")
        return await self.method_id(self._system.method(root, definition), self._modules.domains[0])

    async def field_ids(self, type_id: int, fields: Sequence[Field]) -> list[int]:
        """The ids of fields that a type declares or inherits."""
        known = self._field_ids.setdefault(type_id, {})
        current = type_id
        while not all(field in known for field in fields):
            if not current:
                raise DebugError(f"{self.types[type_id].name} does not have the field that was asked for.")
            ids = self._agent.type_fields(current)
            await self.learn_types([current])
            known.update(zip(self.types[current].fields, await ids, strict=False))
            current = self._agent.type_infos[current].base
        return [known[field] for field in fields]
