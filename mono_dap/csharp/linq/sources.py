"""Enumerates any sequence: ours, an array, string or collection by reading it, the rest by calls."""

from collections.abc import AsyncIterator

from mono_dap.csharp.data import Lazy, Made, integer
from mono_dap.csharp.errors import Thrown, null_reference
from mono_dap.csharp.runtime import Runtime, usable
from mono_dap.csharp.spelling import type_name
from mono_dap.engine.collections import contents_of
from mono_dap.engine.errors import DebugError
from mono_dap.engine.relations import generic, supertypes
from mono_dap.engine.types import Type
from mono_dap.engine.values import Composite, Null, Primitive, String, Value
from mono_dap.symbols import ElementType as E

MAX_ITEMS = 1_000_000
_FIRST_PAGE, _LARGEST_PAGE = 64, 2048
_GENERIC = "System.Collections.Generic"


def is_sequence(value: Made) -> bool:
    return value.items is not None or isinstance(value, Lazy)


def element_type(of: Type) -> Type | None:
    """The T of a type's IEnumerable<T>."""
    return next(
        (each.arguments[0] for each in supertypes(of) if each.name == f"{_GENERIC}.IEnumerable`1"), None
    )


def null_argument(name: str) -> Thrown:
    return Thrown("System.ArgumentNullException", f"Value cannot be null. Parameter name: {name}")


async def everything(runtime: Runtime, source: Value) -> list[Value]:
    found = []
    async for each in elements(runtime, source):
        found.append(each)
        if len(found) > MAX_ITEMS:
            raise DebugError(f"The sequence has more than {MAX_ITEMS:,} elements: narrow it, as with Take.")
    return found


async def known_count(runtime: Runtime, source: Value) -> int | None:
    """How many elements there are, if that can be told without enumerating them."""
    if isinstance(source, Made):
        return None if source.items is None else len(source.items)
    contents = await contents_of(runtime.engine, source)
    return None if contents is None else contents.count


async def elements(runtime: Runtime, source: Value, skip: int = 0) -> AsyncIterator[Value]:
    if isinstance(source, Null):
        raise null_reference()
    if not isinstance(source, Made | String) and (contents := await contents_of(runtime.engine, source)):
        start, size = skip, _FIRST_PAGE
        while start < contents.count:
            page = await contents.page(start, min(size, contents.count - start))
            runtime.batches.group(
                part for each in page for part in (each.fields if isinstance(each, Composite) else (each,))
            )
            for each in page:
                await runtime.step()
                yield usable(each)
            start, size = start + size, min(size * 4, _LARGEST_PAGE)
        return
    async for each in _unpaged(runtime, source):
        await runtime.step()
        if (skip := skip - 1) < 0:
            yield each


def _unpaged(runtime: Runtime, source: Value) -> AsyncIterator[Value]:
    if isinstance(source, Lazy) and source.open:
        return source.open()
    return _held(runtime, source) if isinstance(source, Made | String) else _by_calls(runtime, source)


async def _held(runtime: Runtime, source: Made | String) -> AsyncIterator[Value]:
    if isinstance(source, String):
        char = source.type.system.primitive(E.CHAR)
        for unit in await runtime.text(source):
            yield Primitive(char, ord(unit))
    else:
        for each in source.items or ():
            yield usable(each)


async def _by_calls(runtime: Runtime, source: Value) -> AsyncIterator[Value]:
    runtime.require_calls(f"Enumerating {type_name(source.type)}")
    system = source.type.system
    untyped = system.core("System.Collections", "IEnumerator")
    sequence, cursor = system.core("System.Collections", "IEnumerable"), untyped
    if element := element_type(source.type):
        sequence, cursor = (
            generic(element, _GENERIC, name, element) for name in ("IEnumerable`1", "IEnumerator`1")
        )
    enumerator = await runtime.call_core(sequence, "GetEnumerator", source)
    is_disposable = any(each.name == "System.IDisposable" for each in supertypes(enumerator.type))
    if is_disposable and not enumerator.type.is_value_type:
        runtime.enumerators.append(enumerator)
    while True:
        # A boxed struct comes to us unboxed, so its progress has to be carried from call to call.
        moved, enumerator = await runtime.call_changing(untyped, "MoveNext", enumerator)
        if not integer(moved):
            return
        yield await runtime.call_core(cursor, "get_Current", enumerator)
