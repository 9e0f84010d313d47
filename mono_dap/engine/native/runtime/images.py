"""The runtime's images, as modules of the type system."""

from mono_dap.engine.modules import Module
from mono_dap.engine.native.runtime.layout import Image
from mono_dap.engine.native.runtime.memory import MAX_READ, Memory
from mono_dap.engine.types import TypeSystem
from mono_dap.symbols import Assembly


class Images:
    def __init__(self, memory: Memory, types: TypeSystem, search_paths: tuple[str, ...]) -> None:
        self._memory = memory
        self._types = types
        self._search_paths = search_paths
        self.modules: dict[int, Module] = {}
        self.addresses: dict[Module, int] = {}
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
        name, path, mvid = (
            memory.text(memory.pointer(image + member))
            for member in (Image.ASSEMBLY_NAME, Image.PATH, Image.MVID)
        )
        if not name:
            return None
        data = memory.pointer(image + Image.DATA)
        # An assembly that was loaded from bytes has a made-up name in place of a path.
        if path.rpartition("/")[2].startswith("data-0x"):
            content = memory.read(data, memory.unsigned(image + Image.DATA_SIZE, 4))
            module = Module(
                name, None, lambda: Assembly.from_bytes(content, name, symbols, self._search_paths)
            )
        else:
            module = Module.from_file(name, path, mvid, self._search_paths)
        self.modules[image] = module
        self.addresses[module] = image
        self._types.add(module)
        return module

    def remove(self, image: int) -> Module | None:
        module = self.modules.pop(image, None)
        if module is not None:
            del self.addresses[module]
            self._types.remove(module)
        return module
