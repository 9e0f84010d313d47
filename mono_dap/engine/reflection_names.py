"""Types as the runtime's own `Type.GetType` spells them."""

import re

from mono_dap.engine.errors import DebugError
from mono_dap.engine.types import Type


def innermost(of: Type) -> Type:
    """What an array, a pointer or a reference is made of."""
    return innermost(of.element) if of.element else of


def escaped(name: str) -> str:
    return re.sub(r"[,\[\]&*\\]", r"\\\g<0>", name)


def reflection_name(of: Type, *, as_definition: bool = False) -> str:
    stem = innermost(of)
    arguments = "" if as_definition else ",".join(f"[{qualified_name(each)}]" for each in stem.arguments)
    return escaped(stem.name) + (arguments and f"[{arguments}]") + of.name.removeprefix(stem.name)


def qualified_name(of: Type, *, as_definition: bool = False) -> str:
    if (definition := innermost(of).definition) is None:
        raise DebugError(f"The type {of.name} is not fully known here.")
    return f"{reflection_name(of, as_definition=as_definition)}, {definition.assembly.full_name}"
