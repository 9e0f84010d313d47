"""Which code is the user's own."""

import os
from functools import lru_cache

from mono_dap.debugger.generated import kickoff_of, source_type
from mono_dap.engine.interface import Frame, ManagedFrame
from mono_dap.engine.modules import Module
from mono_dap.engine.types import Method, TypeSystem
from mono_dap.symbols import MethodDef

_NEVER = {"System.Diagnostics.DebuggerHiddenAttribute", "System.Diagnostics.DebuggerStepThroughAttribute"}
_NOT_MINE = "System.Diagnostics.DebuggerNonUserCodeAttribute"
_GENERATED = "System.Runtime.CompilerServices.CompilerGeneratedAttribute"


class UserCode:
    def __init__(self, types: TypeSystem, just_my_code: bool) -> None:
        self.program: Module | None = None
        """The module with Main, which is the user's even without symbols."""
        self.just_my_code = just_my_code
        self._types = types
        self._framework: dict[Module, bool] = {}

    def is_framework(self, module: Module) -> bool:
        """Whether the module came with the runtime or a compiler, as mscorlib and the GAC do."""
        if (known := self._framework.get(module)) is None:
            corlib = self._types.corlib
            profile = os.path.dirname(corlib.path or "")
            root = os.path.dirname(profile)
            shipped = (f"{profile}/System", f"{profile}/Facades/", f"{profile}/Mono.", f"{root}/gac/")
            is_shipped = (module.path or "").startswith(shipped) or module.name == "FSharp.Core"
            known = self._framework[module] = module is corlib or is_shipped
        return known

    def has_module(self, module: Module) -> bool:
        if not self.just_my_code or module is self.program:
            return True
        return not self.is_framework(module) and module.has_symbols

    def modules(self) -> list[Module]:
        """Those in which a step may end."""
        return [module for module in self._types.modules if self.has_module(module)]

    def can_stop_in(self, method: Method) -> bool:
        """Whether a step may end in a method, provided that it may in the method's module."""
        if not has_code(method):
            return False
        marks = _marks(method.definition)
        return not (marks & _NEVER or (self.just_my_code and _NOT_MINE in marks))

    def owns(self, frame: Frame) -> bool:
        return (
            isinstance(frame, ManagedFrame)
            and self.has_module(frame.method.module)
            and self.can_stop_in(frame.method)
        )


@lru_cache(maxsize=4096)
def has_code(method: Method) -> bool:
    """Whether a method has statements or, in a module without symbols, IL."""
    if method.module.symbols is None:
        return method.definition.body is not None
    return method.symbols is not None and any(not point.hidden for point in method.symbols.sequence_points)


@lru_cache(maxsize=4096)
def _marks(method: MethodDef) -> frozenset[str]:
    marks = {each.name for each in method.attributes}
    if _GENERATED in marks and method.name.startswith(("get_", "set_", "add_", "remove_")):
        marks.add(_NOT_MINE)
    # Compilers put the other two attributes on every async method and iterator themselves.
    if kickoff := kickoff_of(method):
        marks.update(each.name for each in kickoff.attributes if each.name == _NOT_MINE)
    return frozenset(marks | {each.name for each in source_type(method.declaring_type).attributes})
