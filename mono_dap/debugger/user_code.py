"""Which code is the user's own."""

import os

from mono_dap.engine.interface import Frame, ManagedFrame
from mono_dap.engine.modules import Module
from mono_dap.engine.types import TypeSystem


class UserCode:
    def __init__(self, types: TypeSystem) -> None:
        self._types = types
        self._framework: dict[Module, bool] = {}

    def is_framework(self, module: Module) -> bool:
        """Whether the module was installed with the runtime, as lib/mono/4.5/mscorlib.dll and the GAC are."""
        if (known := self._framework.get(module)) is None:
            corlib = self._types.corlib
            profile = os.path.dirname(corlib.path or "")
            root = os.path.dirname(profile)
            shipped = (f"{profile}/System", f"{profile}/Facades/", f"{profile}/Mono.", f"{root}/gac/")
            known = self._framework[module] = module is corlib or (module.path or "").startswith(shipped)
        return known

    def modules(self) -> list[Module]:
        """Those in which a step may end."""
        return [module for module in self._types.modules if not self.is_framework(module) and module.symbols]

    def owns(self, frame: Frame) -> bool:
        if not isinstance(frame, ManagedFrame) or self.is_framework(frame.method.module):
            return False
        symbols = frame.method.symbols
        return symbols is not None and any(not point.hidden for point in symbols.sequence_points)
