"""What types and methods are called in the file."""

import re
from collections.abc import Sequence
from functools import lru_cache

from mono_dap.engine.types import Method, Type
from mono_dap.symbols import ElementType

_KEYWORDS = {
    ElementType.BOOLEAN: "bool",
    ElementType.CHAR: "char",
    ElementType.I1: "sbyte",
    ElementType.U1: "byte",
    ElementType.I2: "short",
    ElementType.U2: "ushort",
    ElementType.I4: "int",
    ElementType.U4: "uint",
    ElementType.I8: "long",
    ElementType.U8: "ulong",
    ElementType.R4: "float",
    ElementType.R8: "double",
    ElementType.STRING: "string",
    ElementType.OBJECT: "object",
}


def type_name(type: Type) -> str:
    if type.element:
        return type_name(type.element) + type.name.removeprefix(type.element.name)
    return _KEYWORDS.get(type.code) or _qualified(type)


def method_name(method: Method) -> str:
    return f"{_qualified(method.owner)}.{method.definition.name}{_arguments(method.arguments)}"


def field_name(name: str) -> str:
    """An automatic property's field goes by the name of the property."""
    return name[1:].partition(">")[0] if name.endswith(">k__BackingField") else name


@lru_cache(maxsize=1024)
def _qualified(type: Type) -> str:
    return re.sub(r"`\d+", "", type.name).replace("+", ".") + _arguments(type.arguments)


def _arguments(types: Sequence[Type]) -> str:
    return f"<{', '.join(map(type_name, types))}>" if types else ""
