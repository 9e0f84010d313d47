"""Equality and order as the elements' own types, or a comparer, define them."""

import math
import re
from collections.abc import Awaitable, Callable, Hashable, Sequence
from functools import lru_cache
from typing import Any
from weakref import WeakKeyDictionary

from mono_dap.csharp.anonymous import Anonymous
from mono_dap.csharp.data import DECIMAL, Made, integer, ticks_of, to_decimal
from mono_dap.csharp.errors import Thrown
from mono_dap.csharp.runtime import Runtime, usable
from mono_dap.csharp.spelling import type_name
from mono_dap.csharp.tuples import is_tuple
from mono_dap.engine.relations import generic, is_assignable, methods_named, non_nullable, supertypes
from mono_dap.engine.types import Type
from mono_dap.engine.values import Composite, Null, Object, Primitive, String, Value
from mono_dap.symbols import ElementType as E

_GENERIC = "System.Collections.Generic"
_PLAIN_TEXT = re.compile("[ 0-9A-Za-z]*")
_met: WeakKeyDictionary[Runtime, dict[Hashable, list[Value]]] = WeakKeyDictionary()
"""The distinct values that each evaluation has had to compare by calls, by comparer and hash code."""


def _plain(value: Value) -> Any:
    """A Python value that is equal and ordered as this one is, or None."""
    if isinstance(value, Primitive):
        is_nan = isinstance(value.value, float) and math.isnan(value.value)
        return (0, 0) if is_nan else (1, value.value)
    if isinstance(value, Composite):
        if value.type.name == DECIMAL:
            return to_decimal(value)
        if value.type.name == "System.DateTime":
            return ticks_of(value)
        if value.type.name == "System.TimeSpan":
            return integer(value.fields[0])
    return None


@lru_cache(maxsize=1024)
def _has_own_equality(of: Type) -> bool:
    owners = (each for each in of.lineage() if each.name not in ("System.Object", "System.ValueType"))
    return any(each.name == "System.IEquatable`1" for each in supertypes(of)) or any(
        method.definition.is_virtual for each in owners for method in methods_named(each, "Equals")
    )


async def identity(runtime: Runtime, value: Value, of: Type, comparer: Value | None = None) -> Hashable:
    """Something that is equal for equal values, whose static type is `of`."""
    if isinstance(value, Null):
        return None
    if comparer is not None:
        return await _by_calls(runtime, value, of, comparer)
    if isinstance(value, String):
        return await runtime.text(value)
    if (plain := _plain(value)) is not None:
        return value.type, plain
    if isinstance(value, Made):
        if not isinstance(value.type, Anonymous):
            return _Same(value)
        types = value.type.members
        return value.type, *[await identity(runtime, each, types[name]) for name, each in value.members]
    is_structural = is_tuple(value.type) or value.type.name == "System.Guid"
    if isinstance(value, Composite) and (is_structural or not _has_own_equality(value.type)):
        pairs = zip(value.fields, value.type.instance_fields, strict=True)
        return value.type, *[await identity(runtime, usable(each), field.type) for each, field in pairs]
    if isinstance(value, Object) and not _has_own_equality(value.type):
        return value.handle
    return await _by_calls(runtime, value, non_nullable(of), None)


class _Same:
    """Reference equality for a value of ours."""

    def __init__(self, value: Made) -> None:
        self.value = value

    def __hash__(self) -> int:
        return id(self.value)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Same) and other.value is self.value


async def _by_calls(runtime: Runtime, value: Value, of: Type, comparer: Value | None) -> Hashable:
    runtime.require_calls(f"Comparing values of {type_name(value.type)}")
    anything, equatable = of.system.primitive(E.OBJECT), generic(of, "System", "IEquatable`1", of)
    interface = generic(of, _GENERIC, "IEqualityComparer`1", of)

    def equals(other: Value) -> Awaitable[Value]:
        if comparer is not None:
            return runtime.call_core(interface, "Equals", comparer, (of, other), (of, value))
        owner, takes = (equatable, of) if is_assignable(of, equatable) else (anything, anything)
        return runtime.call_core(owner, "Equals", other, (takes, value))

    if comparer is None:
        code = await runtime.call_core(anything, "GetHashCode", value)
    else:
        code = await runtime.call_core(interface, "GetHashCode", comparer, (of, value))
    bucket = (comparer, of, integer(code))
    others = _met.setdefault(runtime, {}).setdefault(bucket, [])
    for index, other in enumerate(others):
        if integer(await equals(other)):
            return bucket, index
    others.append(value)
    return bucket, len(others) - 1


async def ranks(
    runtime: Runtime, values: Sequence[Value], of: Type, comparer: Value | None = None
) -> list[Any]:
    """For each value, something that Python orders as the value is ordered."""
    if comparer is not None:
        interface = generic(of, _GENERIC, "IComparer`1", of)
        return await _ranked(
            runtime, values, lambda a, b: runtime.call_core(interface, "Compare", comparer, (of, a), (of, b))
        )
    present = [each for each in values if not isinstance(each, Null)]
    found = iter(await _default_ranks(runtime, present, non_nullable(of)))
    return [(0,) if isinstance(each, Null) else (1, next(found)) for each in values]


async def _default_ranks(runtime: Runtime, values: Sequence[Value], of: Type) -> list[Any]:
    if len(values) < 2:
        return [0] * len(values)
    first = values[0]
    if all(each.type is first.type for each in values):
        if _plain(first) is not None:
            return [_plain(each) for each in values]
        if is_tuple(first.type):
            rows = [each.fields for each in values if isinstance(each, Composite)]
            columns = [
                await ranks(runtime, [usable(row[n]) for row in rows], field.type)
                for n, field in enumerate(first.type.instance_fields)
            ]
            return list(zip(*columns, strict=True))
        if isinstance(first, String):
            of = first.type
            texts = [await runtime.text(each) for each in values if isinstance(each, String)]
            # The culture is out of reach without calls, so this is the invariant order, where that is simple.
            if not runtime.engine.can_call and all(map(_PLAIN_TEXT.fullmatch, texts)):
                return [_invariant(each) for each in texts]
    owner, takes = generic(of, "System", "IComparable`1", of), of
    if not is_assignable(of, owner):
        owner, takes = of.system.core("System", "IComparable"), of.system.primitive(E.OBJECT)
        if not all(is_assignable(each.type, owner) for each in values):
            raise Thrown("System.ArgumentException", "At least one object must implement IComparable.")
    runtime.require_calls(f"Ordering these values of {type_name(of)}")
    return await _ranked(runtime, values, lambda a, b: runtime.call_core(owner, "CompareTo", a, (takes, b)))


def _invariant(text: str) -> tuple[str, str]:
    return text.lower(), text.swapcase()


async def _ranked(
    runtime: Runtime, values: Sequence[Value], call: Callable[[Value, Value], Awaitable[Value]]
) -> list[int]:
    """A merge sort of the distinct values. Strings start in their likely order, which takes one call each."""
    distinct = list(dict.fromkeys(values))
    distinct.sort(key=lambda each: _invariant(each.prefix if isinstance(each, String) else ""))
    answers: dict[tuple[int, int], int] = {}

    async def compare(a: int, b: int) -> int:
        if (a, b) not in answers:
            await runtime.step()
            answers[a, b] = integer(await call(distinct[a], distinct[b]))
            answers[b, a] = -answers[a, b]
        return answers[a, b]

    async def merged(part: range) -> list[int]:
        if len(part) < 2:
            return list(part)
        left, right = await merged(part[: len(part) // 2]), await merged(part[len(part) // 2 :])
        result = []
        if await compare(left[-1], right[0]) > 0:
            while left and right:
                result.append((right if await compare(left[0], right[0]) > 0 else left).pop(0))
        return result + left + right

    order, rank, found = await merged(range(len(distinct))), 0, {}
    for position, index in enumerate(order):
        rank += bool(position and await compare(order[position - 1], index))
        found[distinct[index]] = rank
    return [found[each] for each in values]
