"""Concatenation and equality, which may have to read strings or ask the debuggee for text."""

import math

from mono_dap.csharp.data import DECIMAL, Made, decimal_text, string
from mono_dap.csharp.runtime import Runtime
from mono_dap.csharp.spelling import enum_names, real
from mono_dap.csharp.tree import boolean
from mono_dap.engine.errors import Unsupported
from mono_dap.engine.values import Composite, Null, Object, Primitive, String, Value
from mono_dap.symbols import ElementType as E


async def to_text(runtime: Runtime, value: Value) -> str:
    """What ToString gives. Without calls, numbers are written in the invariant culture."""
    code = value.type.code
    if isinstance(value, Null):
        return ""
    if isinstance(value, String):
        return await runtime.text(value)
    if (
        isinstance(value, Made)
        and value.type.definition is None
        and value.items is None
        and not value.type.rank
    ):
        parts = [f" {name} = {await to_text(runtime, each)}" for name, each in value.members]
        return f"{{{','.join(parts)} }}"
    if isinstance(value, Primitive) and not isinstance(value.value, float):
        if value.type.is_enum:
            return ", ".join(enum_names(value.type, value.value)) or str(value.value)
        return (
            chr(value.value)
            if code == E.CHAR
            else str(bool(value.value) if code == E.BOOLEAN else value.value)
        )
    if not runtime.engine.can_call:
        if isinstance(value, Primitive):
            if not math.isfinite(value.value):
                return real(value.value, single=False)
            return f"{value.value + 0.0:.{7 if code == E.R4 else 15}G}"
        if isinstance(value, Composite) and value.type.name == DECIMAL:
            return decimal_text(value)
    return await to_text(
        runtime, await runtime.call_core(value.type.system.primitive(E.OBJECT), "ToString", value)
    )


async def concatenate(runtime: Runtime, left: Value, right: Value) -> Value:
    return string(left.type, await to_text(runtime, left) + await to_text(runtime, right))


async def compare(wanted: bool, runtime: Runtime, left: Value, right: Value) -> Value:
    """`==` on strings if `wanted`, else `!=`."""
    if isinstance(left, String) and isinstance(right, String):
        equal = left.length == right.length and await runtime.text(left) == await runtime.text(right)
    else:
        equal = isinstance(left, Null) and isinstance(right, Null)
    return boolean(left.type, equal == wanted)


async def interned(runtime: Runtime, literal: Value) -> Value:
    """The object that a literal would be in the program, if it has one."""
    if not (isinstance(literal, String) and runtime.engine.can_call):
        return literal
    found = await runtime.call_core(literal.type, "IsInterned", None, (literal.type, literal))
    return literal if isinstance(found, Null) else found


async def same_object(wanted: bool, runtime: Runtime, left: Value, right: Value) -> Value:
    """`==` on references if `wanted`, else `!=`."""
    if isinstance(left, Null) or isinstance(right, Null):
        same = isinstance(left, Null) and isinstance(right, Null)
    elif isinstance(left, Object) and isinstance(right, Object) and left.handle and right.handle:
        same = left.handle == right.handle
    elif isinstance(left, Made) or isinstance(right, Made):
        same = left is right
    elif left.type is not right.type:
        same = False
    elif isinstance(left, String) and isinstance(right, String):
        same = (left.length, left.prefix[:64]) == (right.length, right.prefix[:64])
        if same and (left.handle or right.handle) and runtime.engine.can_call:
            same = False
        elif same:
            raise Unsupported("Whether these strings are one object is not known: cast both to string.")
    elif same := left == right:
        raise Unsupported("Whether equal boxed values are one object is not known: cast them or use Equals.")
    return boolean(left.type, same == wanted)
