"""What is done through the debuggee's own reflection: Type objects, new arrays and static constructors."""

from mono_dap.csharp.data import Made, integer, string
from mono_dap.csharp.errors import overflow
from mono_dap.csharp.runtime import Runtime
from mono_dap.csharp.spelling import type_name
from mono_dap.csharp.storage import InArray
from mono_dap.csharp.tree import boolean
from mono_dap.engine.errors import DebugError
from mono_dap.engine.reflection_names import qualified_name
from mono_dap.engine.types import Type
from mono_dap.engine.values import Array, Primitive, Value, split_pairs
from mono_dap.symbols import ElementType as E


async def type_object(of: Type, runtime: Runtime, *, as_definition: bool = False) -> Value:
    runtime.require_calls("typeof")
    if not (of.is_closed or as_definition):
        raise DebugError(f"The type {type_name(of)} is not fully known here.")
    name = string(of, split_pairs(qualified_name(of, as_definition=as_definition)))
    must_exist = boolean(of, True)
    reflected = of.system.core("System", "Type")
    return await runtime.call_core(
        reflected, "GetType", None, (name.type, name), (must_exist.type, must_exist)
    )


async def new_array(of: Type, runtime: Runtime, *elements: Value) -> Value:
    length = Primitive(of.system.primitive(E.I4), len(elements))
    return await new_shaped_array(of, runtime, length, *elements)


async def new_shaped_array(of: Type, runtime: Runtime, *operands: Value) -> Value:
    """Takes the length of each dimension, then elements in row-major order."""
    assert of.element is not None and of.base is not None
    if not runtime.engine.can_call and of.rank == 1 and integer(operands[0]) == len(operands) - 1:
        return Made(of, 0, 0, operands[1:])
    runtime.require_calls("Making an array")
    lengths, number = operands[: of.rank], of.system.primitive(E.I4)
    if any(integer(each) < 0 for each in lengths):
        raise overflow()
    element = (of.system.core("System", "Type"), await type_object(of.element, runtime))
    shape = (number, lengths[0])
    if of.rank > 1:
        shape = (vector := of.system.array(number), await new_array(vector, runtime, *lengths))
    array = await runtime.call_core(of.base, "CreateInstance", None, element, shape)
    assert isinstance(array, Array), array
    for position, value in enumerate(operands[of.rank :]):
        await InArray(runtime, array, position).set(value)
    return array


async def initialize(of: Type, runtime: Runtime) -> None:
    """Runs a type's static constructor, unless it has run."""
    reflected = await type_object(of, runtime)
    handle = await runtime.call_core(of.system.core("System", "Type"), "get_TypeHandle", reflected)
    helpers = of.system.core("System.Runtime.CompilerServices", "RuntimeHelpers")
    await runtime.call_core(helpers, "RunClassConstructor", None, (handle.type, handle))
