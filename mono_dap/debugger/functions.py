"""The methods that a function breakpoint names, such as `Add`, `Cart<T>.Add` or `Shop.Cart.Add(int)`."""

import re

from msgspec import Struct

from mono_dap.csharp.spelling import type_name
from mono_dap.debugger.generated import move_next_of
from mono_dap.debugger.sources import stopping_offsets
from mono_dap.debugger.user_code import has_code
from mono_dap.engine.errors import DebugError
from mono_dap.engine.modules import Module
from mono_dap.engine.types import Method, TypeSystem
from mono_dap.symbols import MethodDef
from mono_dap.symbols.trace_names import split_types

_NAME = re.compile(r"(?:(?P<module>[^!()]+)!)?(?P<path>[^!()]+?)\s*(?:\((?P<parameters>.*)\))?", re.DOTALL)
_TYPE_ARGUMENTS = re.compile(r"<[^<>]*>|`\d+")
_QUALIFIER = re.compile(r"\w+\.")


class FunctionName(Struct, frozen=True):
    module: str | None
    path: tuple[str, ...]
    parameters: tuple[str, ...] | None

    @classmethod
    def parse(cls, text: str) -> FunctionName:
        match = _NAME.fullmatch(text.strip())
        path = re.sub(r"\.\.(c?ctor)$", r".\1", _without_type_arguments(match["path"]) if match else "")
        parts = tuple(part.strip() for part in re.split(r"::|[.+:]", path))
        if match is None or not all(part.isidentifier() for part in parts):
            raise DebugError(
                f"{text!r} is not a method's name: write Type.Method or Type.Method(int, string)."
            )
        listed = match["parameters"]
        if listed is None:
            return cls(match["module"], parts, None)
        parameters = split_types(listed) if listed.strip() else []
        return cls(match["module"], parts, tuple(map(_parameter_type, parameters)))

    def find(self, module: Module, types: TypeSystem) -> list[tuple[Method, int]]:
        """Each method of this name, with the offset of its first statement."""
        if module.assembly is None or (
            self.module and re.sub(r"\.(dll|exe)$", "", self.module) != module.name
        ):
            return []
        found = []
        for definition in self._candidates(module):
            if self.parameters is None or self._takes(_method(definition, module, types)):
                body = _method(move_next_of(definition) or definition, module, types)
                found += [(body, stopping_offsets(body)[0])] if has_code(body) else []
        return found

    def _candidates(self, module: Module) -> list[MethodDef]:
        assert module.assembly is not None
        *owner, name = self.path
        wanted = {name: owner, f"get_{name}": owner, f"set_{name}": owner}
        if name in ("ctor", "cctor"):
            wanted["." + name] = owner
        elif owner and name == owner[-1]:
            wanted[".ctor"] = owner
        elif owner and name in ("get", "set"):
            wanted[f"{name}_{owner[-1]}"] = owner[:-1]
        return [
            method
            for each, suffix in wanted.items()
            for method in module.assembly.methods_named(each)
            if not suffix
            or re.split(r"[.+]", _without_type_arguments(method.declaring_type.full_name))[-len(suffix) :]
            == suffix
        ]

    def _takes(self, method: Method) -> bool:
        assert self.parameters is not None
        declared = [method.parameter_type(index) for index in range(len(method.definition.parameters))]
        return len(declared) == len(self.parameters) and all(
            written in (_plain(type_name(each)), _plain(each.name))
            for written, each in zip(self.parameters, declared, strict=True)
        )


def _method(definition: MethodDef, module: Module, types: TypeSystem) -> Method:
    return types.method(types.named(module, definition.declaring_type), definition)


def _without_type_arguments(text: str) -> str:
    count = 1
    while count:
        text, count = _TYPE_ARGUMENTS.subn("", text)
    return text


def _parameter_type(parameter: str) -> str:
    """A parameter's type, without the modifier before it and the name after it."""
    parameter = re.sub(r"^(ref|out|in|params)\s+", "", parameter.strip())
    return _plain(re.sub(r"(?<=[\w>\]?*])\s+\w+$", "", parameter))


def _plain(spelling: str) -> str:
    return _QUALIFIER.sub("", spelling).replace(" ", "")
