"""The runtime's images, as modules of the type system."""

import os
from collections.abc import Sequence
from contextlib import suppress
from functools import partial

from mono_dap.engine.modules import Module
from mono_dap.engine.native.runtime.layout import Image
from mono_dap.engine.native.runtime.memory import MAX_READ, BadMemory, Memory
from mono_dap.engine.types import TypeSystem
from mono_dap.symbols import Assembly, SymbolError


class Images:
    def __init__(
        self, memory: Memory, types: TypeSystem, search_paths: tuple[str, ...], *, are_shared: bool
    ) -> None:
        """If the modules `are_shared`, it is another engine that adds them to `types` and removes them."""
        self._memory = memory
        self._types = types
        self._search_paths = search_paths
        self.are_shared = are_shared
        self.modules: dict[int, Module] = {}
        self.addresses: dict[Module, int] = {}
        self._builds: dict[int, str] = {}
        self._symbols: dict[int, bytes] = {}

    def note_symbols(self, image: int, address: int, size: int) -> None:
        """The program has passed symbols along with the bytes of an image that is yet to be added."""
        if address and 0 < size <= MAX_READ:
            self._symbols[image] = self._memory.read(address, size)

    def add(self, image: int) -> Module | None:
        """The image's module, unless it is known already or is no assembly that can run."""
        memory, symbols = self._memory, self._symbols.pop(image, None)
        if image in self.modules or memory.unsigned(image + Image.FLAGS, 1) & Image.NOT_RUNNABLE:
            return None
        path, mvid = self._text(image, Image.PATH), self._text(image, Image.MVID)
        try:
            name = self._text(image, Image.ASSEMBLY_NAME)
        except BadMemory:  # It is in the assembly's file, which a core file lacks.
            name = os.path.splitext(os.path.basename(path))[0]
        if not name:
            return None
        self._builds[image] = mvid = mvid.lower()
        module = self._shared(image, name, path) if self.are_shared else None
        # An assembly that was loaded from bytes has a made-up name in place of a path.
        if module is None and path.rpartition("/")[2].startswith("data-0x"):
            content = self._content(image)
            module = Module(
                name, None, lambda: Assembly.from_bytes(content, name, symbols, self._search_paths)
            )
        elif module is None:
            module = Module.from_file(name, path, partial(self._open, path, mvid))
        self.modules[image] = module
        self.addresses[module] = image
        if not self.are_shared:
            self._types.add(module)
        return module

    def remove(self, image: int) -> Module | None:
        module = self.modules.pop(image, None)
        if module is not None:
            self.addresses.pop(module, None)
            if not self.are_shared:
                self._types.remove(module)
        return module

    def survey(self, images: Sequence[int]) -> tuple[list[Module], list[Module]]:
        """Makes these the known images, and gives the modules that came and those that went."""
        present = set(images)
        gone = [image for image in self.modules if image not in present or not self._is_current(image)]
        removed = list(filter(None, map(self.remove, gone)))
        added: list[Module | None] = []
        for image in images:
            with suppress(BadMemory):
                added.append(self.add(image))
        return list(filter(None, added)), removed

    def _is_current(self, image: int) -> bool:
        """An address can be used again, and the other engine can learn of a module after we do."""
        module = self.modules[image]
        if self._text(image, Image.MVID).lower() != self._builds[image]:
            return False
        return module in self._types.modules or not self._shared(image, module.name, module.path)

    def _shared(self, image: int, name: str, path: str | None) -> Module | None:
        for module in self._types.modules:
            has_path = path is not None and module.path == path
            if not has_path and module.name != name:
                continue
            if module.outline.mvid == self._builds[image] if module.outline else has_path:
                return module
        return None

    def _open(self, path: str, mvid: str, mapped: bool) -> Assembly:
        """The build that the process runs, from where it was or else from a search path."""
        name = os.path.basename(path)
        for candidate in (path, *(os.path.join(folder, name) for folder in self._search_paths)):
            with suppress(SymbolError, OSError):
                if (assembly := Assembly.open(candidate, self._search_paths, mapped=mapped)).mvid == mvid:
                    return assembly
        fate = "was rebuilt after the program loaded it" if os.path.exists(path) else "is gone"
        raise SymbolError(f"{path} {fate}: add a folder with the build that ran to symbolSearchPaths.")

    def _content(self, image: int) -> bytes:
        memory = self._memory
        return memory.read(memory.pointer(image + Image.DATA), memory.unsigned(image + Image.DATA_SIZE, 4))

    def _text(self, image: int, member: int) -> str:
        return self._memory.text(self._memory.pointer(image + member))
