"""Creates a value of ours in the debuggee, so that a real method can be given it."""

from mono_dap.csharp.data import Closure, Keyed, Made, unwrapped
from mono_dap.csharp.linq import DICTIONARY
from mono_dap.csharp.linq.sources import element_type, everything, is_sequence
from mono_dap.csharp.reflection import new_array
from mono_dap.csharp.runtime import Runtime
from mono_dap.csharp.spelling import type_name
from mono_dap.engine.errors import DebugError
from mono_dap.engine.relations import (
    dereferenced,
    generic,
    is_assignable,
    is_interface,
    methods_named,
    parameter_types,
)
from mono_dap.engine.types import Type
from mono_dap.engine.values import Composite, Null, Value


async def created(runtime: Runtime, value: Value, declared: Type, method: str) -> Value:
    if isinstance(value, Composite):
        pairs = zip(value.fields, value.type.instance_fields, strict=True)
        return Composite(
            value.type, tuple([await created(runtime, each, field.type, method) for each, field in pairs])
        )
    if not isinstance(value, Made):
        return value
    if isinstance(value, Closure):
        raise DebugError(
            f"{method} cannot be given a lambda, which runs in the debugger and has no code in the program: "
            "use LINQ, or pass a delegate that the program has."
        )
    runtime.require_calls(method)
    of, element = value.type, element_type(value.type)
    if is_sequence(value) and element and _exists(element) and not value.members:
        array = of.system.array(element)
        is_array = (of.rank or is_interface(of)) and is_assignable(array, dereferenced(declared))
        constructors = (
            each
            for each in methods_named(of, ".ctor")
            if [taken.name for taken in parameter_types(each)] == ["System.Collections.Generic.IEnumerable`1"]
        )
        constructor = None if isinstance(value, Keyed) and value.comparer else next(constructors, None)
        if of.name == DICTIONARY and isinstance(value, Keyed):
            return await _dictionary(runtime, value)
        if is_array or constructor:
            items = [
                await created(runtime, each, element, method) for each in await everything(runtime, value)
            ]
            made = await new_array(array, runtime, *items)
            return await runtime.call(constructor, None, [made]) if constructor else made
    raise DebugError(
        f"{method} cannot be given this {type_name(of)}, which exists only in the debugger: "
        "pass its parts, or an array of them."
    )


async def _dictionary(runtime: Runtime, value: Keyed) -> Value:
    of = value.type
    comparer = generic(of, "System.Collections.Generic", "IEqualityComparer`1", of.arguments[0])
    made = await runtime.call_core(of, ".ctor", None, (comparer, value.comparer or Null(comparer)))
    for pair in value.items or ():
        assert isinstance(pair, Composite)
        await runtime.call_core(of, "Add", made, *zip(of.arguments, map(unwrapped, pair.fields), strict=True))
    return made


def _exists(of: Type) -> bool:
    """Whether the debuggee can have a type."""
    if of.element:
        return _exists(of.element)
    return of.module in of.system.modules and all(map(_exists, of.arguments))
