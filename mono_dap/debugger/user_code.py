"""Which code is the user's own."""

import os

from mono_dap.engine.interface import Frame, ManagedFrame
from mono_dap.engine.modules import Module
from mono_dap.engine.types import Method, TypeSystem


class UserCode:
    def __init__(self, types: TypeSystem, just_my_code: bool) -> None:
        self.program: Module | None = None
        """The module with Main, which is the user's even without symbols."""
        self._types = types
        self._just_my_code = just_my_code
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

    def has_module(self, module: Module) -> bool:
        if not self._just_my_code or module is self.program:
            return True
        return not self.is_framework(module) and module.symbols is not None

    def modules(self) -> list[Module]:
        """Those in which a step may end."""
        return [module for module in self._types.modules if self.has_module(module)]

    def owns(self, frame: Frame) -> bool:
        return (
            isinstance(frame, ManagedFrame)
            and self.has_module(frame.method.module)
            and has_code(frame.method)
        )


def has_code(method: Method) -> bool:
    """Whether a method has statements or, in a module without symbols, IL."""
    if method.module.symbols is None:
        return method.definition.body is not None
    return method.symbols is not None and any(not point.hidden for point in method.symbols.sequence_points)
