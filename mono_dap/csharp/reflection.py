"""What is done through the debuggee's own reflection: Type objects, new arrays and static constructors."""

import re

from mono_dap.csharp.data import string
from mono_dap.csharp.runtime import Runtime
from mono_dap.csharp.spelling import type_name
from mono_dap.csharp.tree import boolean
from mono_dap.engine.errors import DebugError
from mono_dap.engine.types import Type
from mono_dap.engine.values import Primitive, Value, split_pairs
from mono_dap.symbols import ElementType as E


async def type_object(of: Type, runtime: Runtime) -> Value:
    runtime.require_calls("typeof")
    name, must_exist = string(of, split_pairs(_qualified_name(of))), boolean(of, True)
    reflected = of.system.core("System", "Type")
    return await runtime.call_core(
        reflected, "GetType", None, (name.type, name), (must_exist.type, must_exist)
    )


def _qualified_name(of: Type) -> str:
    innermost = of
    while innermost.element:
        innermost = innermost.element
    if not (of.is_closed and innermost.module and innermost.module.assembly):
        raise DebugError(f"The type {type_name(of)} is not fully known here.")
    arguments = ",".join(f"[{_qualified_name(argument)}]" for argument in innermost.arguments)
    stem = re.sub(r"[,\[\]&*\\]", r"\\\g<0>", innermost.name) + (arguments and f"[{arguments}]")
    return f"{stem}{of.name.removeprefix(innermost.name)}, {innermost.module.assembly.full_name}"


async def new_array(of: Type, runtime: Runtime, *elements: Value) -> Value:
    assert of.element is not None and of.base is not None
    runtime.require_calls("Making an array")
    number, anything = of.system.primitive(E.I4), of.system.primitive(E.OBJECT)
    element = (of.system.core("System", "Type"), await type_object(of.element, runtime))
    length = (number, Primitive(number, len(elements)))
    array = await runtime.call_core(of.base, "CreateInstance", None, element, length)
    for index, value in enumerate(elements):
        await runtime.call_core(
            of.base, "SetValue", array, (anything, value), (number, Primitive(number, index))
        )
    return array


async def initialize(of: Type, runtime: Runtime) -> None:
    """Runs a type's static constructor, unless it has run."""
    reflected = await type_object(of, runtime)
    handle = await runtime.call_core(of.system.core("System", "Type"), "get_TypeHandle", reflected)
    helpers = of.system.core("System.Runtime.CompilerServices", "RuntimeHelpers")
    await runtime.call_core(helpers, "RunClassConstructor", None, (handle.type, handle))
