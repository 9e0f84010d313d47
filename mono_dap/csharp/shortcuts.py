"""Members that are answered by reading, which is quicker than a call and works on every engine."""

import re
from collections.abc import Awaitable, Callable, Sequence
from functools import lru_cache

from mono_dap.csharp import dictionaries, pointers, strings
from mono_dap.csharp.conversions import value_of_nullable
from mono_dap.csharp.data import Made, default, integer, string
from mono_dap.csharp.errors import Thrown, null_reference, outside_array, overflow
from mono_dap.csharp.runtime import Runtime, usable
from mono_dap.csharp.tree import boolean
from mono_dap.engine.errors import DebugError
from mono_dap.engine.relations import field_named, return_type
from mono_dap.engine.types import Field, Method
from mono_dap.engine.values import Array, Null, Primitive, String, Value
from mono_dap.symbols import ElementType as E
lazy from mono_dap.symbols import il

# Loads a field and returns it. Debug builds go through a local and a branch to the next instruction.
_RETURNS_FIELD = re.compile(
    rb"\0?(?:\x02(?:\xfe\x13)?\x7b|(?:\xfe\x13)?\x7e)(.{4})(?:\x0a(?:\x2b\0|\x38\0{4})?\x06)?\x2a", re.S
)
_STORES_FIELD = re.compile(rb"\0?\x02\x03\x7d(.{4})\x2a", re.S)


@lru_cache(maxsize=1024)
def returned_field(method: Method) -> Field | None:
    """The field that a method does nothing but return."""
    field = _field_in(method, _RETURNS_FIELD)
    # IL returns an int as an enum, or a byte as an int, with no instruction.
    if field and (field.type is return_type(method) or not field.type.is_value_type):
        return field
    return None


def stored_field(setter: Method) -> Field | None:
    """The instance field that a setter does nothing but set."""
    return _field_in(setter, _STORES_FIELD)


def _field_in(method: Method, code: re.Pattern[bytes]) -> Field | None:
    body = method.definition.body
    if body is None or not (match := code.fullmatch(body.il)):
        return None
    member = il.member(method.definition.assembly, int.from_bytes(match[1], "little"))
    return field_named(method.resolve(member.owner), member.name) if member.owner else None


async def element(runtime: Runtime, array: Value, *indexes: Value) -> Value:
    if isinstance(array, Null):
        raise null_reference()
    if isinstance(array, Made) and array.items is not None:
        if not 0 <= integer(indexes[0]) < len(array.items):
            raise outside_array()
        return usable(array.items[integer(indexes[0])])
    assert isinstance(array, Array), array
    return usable((await runtime.engine.read_elements(array, position_in(array, indexes), 1))[0])


def position_in(array: Array, indexes: Sequence[Value]) -> int:
    position = 0
    for index, length, lower in zip(map(integer, indexes), array.lengths, array.lower_bounds, strict=True):
        if index >= 1 << 63:
            raise overflow()
        if not 0 <= index - lower < length:
            raise outside_array()
        position = position * length + index - lower
    return position


async def shortcut(
    runtime: Runtime, method: Method, this: Value | None, arguments: Sequence[Value]
) -> Value | None:
    """The result of a well-known method of the core library, or None if it has to be called."""
    answer = _BY_OWNER.get(method.owner.name)
    return await answer(runtime, method, this, arguments) if answer else None


async def _of_string(
    runtime: Runtime, method: Method, this: Value | None, arguments: Sequence[Value]
) -> Value | None:
    match method.definition.name, this, arguments:
        case "get_Length", String() as text, _:
            return Primitive(return_type(method), text.length)
        case "get_Chars", String() as text, [index]:
            if not 0 <= (at := integer(index)) < text.length:
                raise outside_array()
            unit = text.prefix[at : at + 1] or await runtime.engine.read_text(text, at, 1)
            return Primitive(return_type(method), ord(unit))
        case ("Equals", String() as left, [right]) | ("Equals", None, [left, right]):
            return await strings.compare(True, runtime, left, right)
        case "IsNullOrEmpty", _, [value]:
            return boolean(value.type, not (isinstance(value, String) and value.length))
    return None


async def _of_array(
    runtime: Runtime, method: Method, this: Value | None, arguments: Sequence[Value]
) -> Value | None:
    if isinstance(this, Array):
        match method.definition.name, arguments:
            case "get_Length" | "get_LongLength", _:
                return Primitive(return_type(method), this.count)
            case "get_Rank", _:
                return Primitive(return_type(method), len(this.lengths))
            case "GetLength", [dimension] if 0 <= integer(dimension) < len(this.lengths):
                return Primitive(return_type(method), this.lengths[integer(dimension)])
    return None


async def _of_list(
    runtime: Runtime, method: Method, this: Value | None, arguments: Sequence[Value]
) -> Value | None:
    items, size = field_named(method.owner, "_items"), field_named(method.owner, "_size")
    if not (method.definition.name == "get_Item" and this and items and size):
        return None
    if not 0 <= integer(arguments[0]) < integer(await runtime.field(this, size)):
        raise Thrown("System.ArgumentOutOfRangeException", "Index was out of range.")
    return await element(runtime, await runtime.field(this, items), arguments[0])


async def _of_nullable(
    runtime: Runtime, method: Method, this: Value | None, arguments: Sequence[Value]
) -> Value | None:
    if this is None:
        return None
    has_value = not isinstance(this, Null)
    match name := method.definition.name:
        case "get_HasValue":
            return boolean(this.type, has_value)
        case "get_Value":
            return value_of_nullable(this)
        case "GetValueOrDefault":
            return this if has_value else arguments[0] if arguments else default(return_type(method))
        case "ToString":
            return string(this.type, await strings.to_text(runtime, this))
        case "Equals" | "GetHashCode" if has_value:
            anything = this.type.system.primitive(E.OBJECT)
            return await runtime.call_core(anything, name, this, *((anything, each) for each in arguments))
        case "Equals":
            return boolean(this.type, isinstance(arguments[0], Null))
        case "GetHashCode":
            return default(return_type(method))
    raise DebugError(f"{name} cannot be called on a nullable value.")


_BY_OWNER: dict[str, Callable[[Runtime, Method, Value | None, Sequence[Value]], Awaitable[Value | None]]] = {
    "System.Array": _of_array,
    "System.Collections.Generic.List`1": _of_list,
    "System.Collections.Generic.Dictionary`2": dictionaries.of_dictionary,
    "System.ReadOnlySpan`1": pointers.of_span,
    "System.Span`1": pointers.of_span,
    "System.Nullable`1": _of_nullable,
    "System.String": _of_string,
}
