"""The elements of the class library's collections, read from their fields and so without any call."""

from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from functools import lru_cache

from mono_dap.engine.errors import DebugError
from mono_dap.engine.interface import Engine
from mono_dap.engine.relations import generic
from mono_dap.engine.types import Field, Type
from mono_dap.engine.values import Array, Composite, Null, Object, Primitive, Value

_CHUNK = 256

Page = Callable[[int, int], Awaitable[list[Value]]]


class Contents:
    def __init__(self, count: int, read: Page) -> None:
        self.count = count
        self._read = read

    async def page(self, start: int, count: int) -> list[Value]:
        """Elements in the order of enumeration. A dictionary's are KeyValuePairs or DictionaryEntries."""
        count = min(count, self.count - start)
        return await self._read(start, count) if count > 0 else []


class _UnknownLayout(Exception):
    """The fields are not those that we know, or are in the middle of a change."""


@lru_cache(maxsize=4096)
def _field(of: Type, name: str) -> tuple[int, Field]:
    """Older class libraries spell the same fields with another prefix."""
    for index, field in enumerate(of.instance_fields):
        if field.name.removeprefix("m_").lstrip("_<").removesuffix(">k__BackingField") == name:
            return index, field
    raise _UnknownLayout


async def _read(engine: Engine, value: Value, *names: str) -> Sequence[Value]:
    if isinstance(value, Composite):
        return [_part(value, name) for name in names]
    if not isinstance(value, Object):
        raise _UnknownLayout
    return (await engine.read_fields([(value, [_field(value.type, name)[1] for name in names])]))[0]


def _part(value: Value, name: str) -> Value:
    if not isinstance(value, Composite):
        raise _UnknownLayout
    return value.fields[_field(value.type, name)[0]]


def _number(value: Value) -> int:
    if not isinstance(value, Primitive):
        raise _UnknownLayout
    return int(value.value)


def _slice(engine: Engine, array: Value, start: int, count: int) -> Contents:
    if count < 0 or start < 0 or start + count > (array.count if isinstance(array, Array) else 0):
        raise _UnknownLayout

    async def read(first: int, length: int) -> list[Value]:
        assert isinstance(array, Array)
        return await engine.read_elements(array, start + first, length)

    return Contents(count, read)


def _mapped(contents: Contents, convert: Callable[[Value], Value]) -> Contents:
    async def read(start: int, count: int) -> list[Value]:
        return [convert(each) for each in await contents.page(start, count)]

    return Contents(contents.count, read)


def _pair_type(of: Type) -> Type:
    if of.arguments:
        return generic(of, "System.Collections.Generic", "KeyValuePair`2", *of.arguments)
    return of.system.core("System.Collections", "DictionaryEntry")


def _live(slots: Contents, count: int, is_live: Callable[[Value], bool]) -> Contents:
    """A hash table's entries, which have gaps where some were removed. It scans from the nearer end."""
    if count == slots.count:
        return slots
    chunks = range(0, slots.count, _CHUNK)
    tallies: dict[int, int] = {}

    async def read(start: int, length: int) -> list[Value]:
        backwards = start > count - start - length
        skip, found = count - start - length if backwards else start, list[Value]()
        for chunk in chunks[::-1] if backwards else chunks:
            if chunk not in tallies or tallies[chunk] > skip:
                live = list(filter(is_live, await slots.page(chunk, _CHUNK)))
                tallies[chunk] = len(live)
                found += (live[::-1] if backwards else live)[skip:]
            skip = max(0, skip - tallies[chunk])
            if len(found) >= length:
                break
        return found[:length][::-1] if backwards else found[:length]

    return Contents(count, read)


def _walked(count: int, walk: Callable[[], AsyncIterator[Value]]) -> Contents:
    """Linked nodes. A page that follows the one before goes on from where that ended."""
    cursors: dict[int, AsyncIterator[Value]] = {}

    async def read(start: int, length: int) -> list[Value]:
        position = start if start in cursors else 0
        cursor, found = cursors.pop(position, None) or walk(), []
        try:
            while position < start + length and (each := await anext(cursor, None)) is not None:
                found += [each] * (position >= start)
                position += 1
        except _UnknownLayout:
            raise DebugError("The collection's nodes cannot be read: open its raw view.") from None
        cursors.clear()
        cursors[position] = cursor
        return found

    return Contents(count, read)


async def _list(engine: Engine, value: Value, of: Type) -> Contents:
    items, size = await _read(engine, value, "items", "size")
    return _slice(engine, items, 0, _number(size))


async def _segment(engine: Engine, value: Value, of: Type) -> Contents:
    array, offset, count = await _read(engine, value, "array", "offset", "count")
    return _slice(engine, array, _number(offset), _number(count))


async def _stack(engine: Engine, value: Value, of: Type) -> Contents:
    array, size = await _read(engine, value, "array", "size")
    upward = _slice(engine, array, 0, _number(size))

    async def read(start: int, count: int) -> list[Value]:
        return (await upward.page(upward.count - start - count, count))[::-1]

    return Contents(upward.count, read)


async def _queue(engine: Engine, value: Value, of: Type) -> Contents:
    array, head, size = await _read(engine, value, "array", "head", "size")
    ring = _slice(engine, array, 0, array.count if isinstance(array, Array) else 0)

    async def read(start: int, count: int) -> list[Value]:
        first = await ring.page((_number(head) + start) % ring.count, count)
        return first + await ring.page(0, count - len(first))

    return Contents(_slice(engine, array, 0, _number(size)).count, read)


def _has_hash(entry: Value) -> bool:
    return _number(_part(entry, "hashCode")) >= 0


def _checked_slots(engine: Engine, array: Value, used: Value, *names: str) -> Contents:
    for name in names if isinstance(array, Array) and array.type.element else ():
        assert array.type.element is not None
        _field(array.type.element, name)
    return _slice(engine, array, 0, _number(used))


async def _dictionary(engine: Engine, value: Value, of: Type) -> Contents:
    entries, used, free = await _read(engine, value, "entries", "count", "freeCount")
    slots, pair = _checked_slots(engine, entries, used, "hashCode", "key", "value"), _pair_type(of)
    live = _live(slots, slots.count - _number(free), _has_hash)
    return _mapped(live, lambda entry: Composite(pair, (_part(entry, "key"), _part(entry, "value"))))


async def _set(engine: Engine, value: Value, of: Type) -> Contents:
    slots, used, count = await _read(engine, value, "slots", "lastIndex", "count")
    live = _live(_checked_slots(engine, slots, used, "hashCode", "value"), _number(count), _has_hash)
    return _mapped(live, lambda slot: _part(slot, "value"))


async def _hashtable(engine: Engine, value: Value, of: Type) -> Contents:
    buckets, count = await _read(engine, value, "buckets", "count")
    if not isinstance(buckets, Array):
        raise _UnknownLayout

    def is_live(bucket: Value) -> bool:  # A removed entry's key is the table itself.
        key = _part(bucket, "key")
        return not (isinstance(key, Null) or (isinstance(key, Array) and key.handle == buckets.handle))

    forward = _live(_slice(engine, buckets, 0, buckets.count), _number(count), is_live)

    async def read(start: int, length: int) -> list[Value]:
        page = await forward.page(forward.count - start - length, length)
        return [Composite(_pair_type(of), (_part(each, "key"), _part(each, "val"))) for each in page[::-1]]

    return Contents(forward.count, read)


async def _sorted_list(engine: Engine, value: Value, of: Type) -> Contents:
    *arrays, size = await _read(engine, value, "keys", "values", "size")
    keys, values = (_slice(engine, array, 0, _number(size)) for array in arrays)

    async def read(start: int, count: int) -> list[Value]:
        pairs = zip(await keys.page(start, count), await values.page(start, count), strict=True)
        return [Composite(_pair_type(of), pair) for pair in pairs]

    return Contents(keys.count, read)


async def _linked_list(engine: Engine, value: Value, of: Type) -> Contents:
    head, count = await _read(engine, value, "head", "count")

    async def walk() -> AsyncIterator[Value]:
        node = head
        while isinstance(node, Object):
            item, node = await _read(engine, node, "item", "next")
            yield item

    return _walked(_number(count), walk)


async def _tree(engine: Engine, value: Value, of: Type) -> Contents:
    if "SubSet" in value.type.name:  # A view shares the whole tree of another set.
        raise _UnknownLayout
    root, count = await _read(engine, value, "root", "count")

    async def walk() -> AsyncIterator[Value]:
        node, above = root, list[tuple[Value, Value]]()
        while above or isinstance(node, Object):
            while isinstance(node, Object) and len(above) <= _number(count):
                item, node, right = await _read(engine, node, "Item", "Left", "Right")
                above.append((item, right))
            item, node = above.pop()
            yield item

    return _walked(_number(count), walk)


async def _concurrent_dictionary(engine: Engine, value: Value, of: Type) -> Contents:
    buckets, counts = await _read(
        engine, (await _read(engine, value, "tables"))[0], "buckets", "countPerLock"
    )
    if not (isinstance(buckets, Array) and isinstance(counts, Array)):
        raise _UnknownLayout

    async def walk() -> AsyncIterator[Value]:
        for start in range(0, buckets.count, _CHUNK):
            for node in await engine.read_elements(buckets, start, min(_CHUNK, buckets.count - start)):
                while isinstance(node, Object):
                    key, item, node = await _read(engine, node, "key", "value", "next")
                    yield Composite(_pair_type(of), (key, item))

    return _walked(sum(map(_number, await engine.read_elements(counts, 0, counts.count))), walk)


_Reader = Callable[[Engine, Value, Type], Awaitable[Contents]]


def _through(name: str, side: int | None = None) -> _Reader:
    """A wrapper around another collection, or with `side` around its keys (0) or values (1)."""

    async def read(engine: Engine, value: Value, of: Type) -> Contents:
        if (inner := await contents_of(engine, (await _read(engine, value, name))[0])) is None:
            raise _UnknownLayout
        if side is None:
            return inner
        return _mapped(inner, lambda pair: _part(pair, ("key", "value")[side]))

    return read


_READERS: dict[str, _Reader] = {
    "System.ArraySegment`1": _segment,
    **{
        "System.Collections." + name: reader
        for name, reader in {
            "ArrayList": _list,
            "Hashtable": _hashtable,
            "Queue": _queue,
            "SortedList": _sorted_list,
            "Stack": _stack,
            "Concurrent.ConcurrentDictionary`2": _concurrent_dictionary,
            "Generic.Dictionary`2": _dictionary,
            "Generic.Dictionary`2+KeyCollection": _through("dictionary", 0),
            "Generic.Dictionary`2+ValueCollection": _through("dictionary", 1),
            "Generic.HashSet`1": _set,
            "Generic.LinkedList`1": _linked_list,
            "Generic.List`1": _list,
            "Generic.Queue`1": _queue,
            "Generic.SortedDictionary`2": _through("set"),
            "Generic.SortedDictionary`2+KeyCollection": _through("dictionary", 0),
            "Generic.SortedDictionary`2+ValueCollection": _through("dictionary", 1),
            "Generic.SortedList`2": _sorted_list,
            "Generic.SortedSet`1": _tree,
            "Generic.Stack`1": _stack,
            "ObjectModel.Collection`1": _through("items"),
            "ObjectModel.ReadOnlyCollection`1": _through("list"),
            "ObjectModel.ReadOnlyDictionary`2": _through("dictionary"),
        }.items()
    },
}


@lru_cache(maxsize=4096)
def collection_base(of: Type) -> Type | None:
    """The collection of the class library that a type is or derives from."""
    base = next((each for each in of.lineage() if each.name in _READERS), None)
    # The old collections' synchronized and read-only wrappers derive from them, and leave their fields empty.
    return None if base and not base.arguments and of.name.startswith(base.name + "+") else base


async def contents_of(engine: Engine, value: Value) -> Contents | None:
    """The elements of an array or a known collection. None for anything else, or an unknown layout."""
    if isinstance(value, Array):
        return _slice(engine, value, 0, value.count)
    if (base := collection_base(value.type)) is None:
        return None
    try:
        return await _READERS[base.name](engine, value, base)
    except _UnknownLayout:
        return None
