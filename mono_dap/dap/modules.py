"""The loaded modules in the protocol's terms."""

from collections.abc import Iterator
from itertools import count

from mono_dap.dap.client import Json
from mono_dap.engine.modules import Module


class ModuleList:
    """Events tell of symbols only once something else has needed them. A request for the list reads them."""

    def __init__(self) -> None:
        self._numbers = count(1)
        self._ids: dict[Module, int] = {}
        self._untold: set[Module] = set()

    def add(self, module: Module) -> Json:
        self._ids[module] = next(self._numbers)
        if not module.symbols_were_sought:
            self._untold.add(module)
        return self._describe(module, module.symbols_were_sought)

    def remove(self, module: Module) -> Iterator[Json]:
        if module in self._ids:
            yield self._describe(module, with_symbols=False)
            del self._ids[module]
            self._untold.discard(module)

    def changed(self) -> list[Json]:
        fresh = [module for module in self._untold if module.symbols_were_sought]
        self._untold.difference_update(fresh)
        return [self._describe(module, with_symbols=True) for module in fresh]

    def page(self, start: int, length: int) -> Json:
        modules = list(self._ids)[start : start + length if length else None]
        described = [
            self._describe(module, with_symbols=True)
            | ({"isOptimized": module.assembly.is_optimized} if module.assembly else {})
            for module in modules
        ]
        return {"modules": described, "totalModules": len(self._ids)}

    def _describe(self, module: Module, with_symbols: bool) -> Json:
        body: Json = {"id": self._ids[module], "name": module.name}
        if module.path:
            body["path"] = module.path
        if with_symbols:
            body["symbolStatus"] = "Symbols loaded." if module.has_symbols else module.problem
            if outline := module.outline:
                body["version"] = outline.version
                if outline.symbols_path:
                    body["symbolFilePath"] = outline.symbols_path
        return body
