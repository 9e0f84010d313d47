"""Finds the image of each loaded assembly: on our disk if it is there, or else from the agent."""

import os
from contextlib import suppress
from functools import partial

import trio

from mono_dap.engine.modules import Module
from mono_dap.engine.progress import busy
from mono_dap.engine.soft.agent import Agent
from mono_dap.engine.soft.connection import AgentError
from mono_dap.engine.soft.neighbours import Neighbours
from mono_dap.engine.soft.replies import ModuleInfo
from mono_dap.symbols import Assembly, SymbolError


class Images:
    def __init__(self, agent: Agent, search_paths: tuple[str, ...]) -> None:
        self._agent = agent
        self._search_paths = search_paths
        self._program_folders: dict[str, None] = {}
        self.neighbours = Neighbours(agent)
        self._unsettled: dict[Module, tuple[str, trio.Lock]] = {}

    def module(self, name: str, info: ModuleInfo) -> Module:
        module = Module.from_file(name, info.path, partial(self._open, info))
        if "/" not in info.path and "\\" not in info.path:
            module.path = None  # It was emitted or loaded from bytes, and the runtime made up a name.
        elif not can_wait(module):
            if outline := self.neighbours.take(info.path, info.mvid):
                module.supply_outline(outline)
            if (folder := os.path.dirname(info.path)) not in self._program_folders:
                self._program_folders[folder] = None
                if name != "mscorlib":  # Its neighbours are the class libraries.
                    self.neighbours.add_folder(folder)
        self._unsettled[module] = info.mvid, trio.Lock()
        return module

    def _open(self, info: ModuleInfo, mapped: bool) -> Assembly:
        """The file is believed only if it is the build that the process runs."""
        assembly = Assembly.open(info.path, self._search_paths, mapped=mapped)
        if assembly.mvid != info.mvid.lower():
            raise SymbolError(f"{info.path} was rebuilt after the program loaded it. Restart the program.")
        return assembly

    async def settle(self, module: Module, assembly: int) -> None:
        """Makes sure that the module has its image, if it can have one."""
        if module not in self._unsettled:
            return
        mvid, lock = self._unsettled[module]
        if module.path is None or module.assembly is None:
            async with lock:
                if module in self._unsettled:
                    module.supply(self._nearby(module, mvid) or await self._download(module, assembly))
                    self._unsettled.pop(module, None)
        self._unsettled.pop(module, None)

    def _nearby(self, module: Module, mvid: str) -> Assembly | None:
        for folder in self._folders():
            for extension in (".dll", ".exe"):
                path = os.path.join(folder, os.path.basename(module.name) + extension)
                with suppress(SymbolError, OSError):
                    if os.path.isfile(path) and (found := Assembly.open(path, self._folders())).mvid == mvid:
                        return found if found.symbols or not self._may_send_pdb(module) else None
        return None

    async def _download(self, module: Module, assembly: int) -> Assembly | str:
        agent = self._agent
        if not agent.features.tokens:
            return f"{module.name} is not on this machine: add its folder to symbolSearchPaths."
        try:
            if await agent.assembly_is_emitted(assembly):
                return f"{module.name} was emitted at run time, so it has no image or symbols."
            with busy(f"Downloading {module.name}"):
                image = await agent.assembly_image(assembly)
                found = Assembly.from_bytes(image, module.name, None, self._folders())
                if found.symbols or not self._may_send_pdb(module):
                    return found
                pdb = await agent.assembly_pdb(assembly).outcome()
            if isinstance(pdb, bytes) and pdb:
                return Assembly.from_bytes(image, module.name, pdb)
            if isinstance(pdb, bytes):
                module.symbols_advice = (
                    f"{module.name} has its symbols in an MDB, which the program cannot send: "
                    f"add a folder with {found.module_name}.mdb of the same build to symbolSearchPaths."
                )
            return found
        except (AgentError, SymbolError) as error:
            return f"{module.name} could not be read from the program. {error}"

    def _may_send_pdb(self, module: Module) -> bool:
        return self._agent.features.tokens and module.name != "mscorlib" and not can_wait(module)

    def _folders(self) -> tuple[str, ...]:
        return (*self._search_paths, *self._program_folders)


def can_wait(module: Module) -> bool:
    """Whether it is a class library, which nobody reads until one of its types turns up."""
    family = module.name.partition(".")[0]
    is_library = family in ("System", "Mono", "netstandard") or "/gac/" in (module.path or "")
    return is_library and module.path is not None
