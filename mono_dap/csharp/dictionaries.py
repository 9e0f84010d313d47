"""Looks a key up in a Dictionary by reading its buckets."""

from collections.abc import Sequence

from mono_dap.csharp.data import integer
from mono_dap.csharp.errors import Thrown
from mono_dap.csharp.runtime import Runtime, usable
from mono_dap.csharp.strings import to_text
from mono_dap.csharp.tree import boolean
from mono_dap.engine.relations import field_named, underlying
from mono_dap.engine.types import Method
from mono_dap.engine.values import Array, Composite, Null, Primitive, String, Value
from mono_dap.symbols import ElementType as E

_MASK = 0x7FFFFFFF
_DEFAULT_COMPARERS = ("EqualityComparer", "EqualityComparer`1", "InternalStringComparer")
_FOLDED = (E.CHAR, E.I1, E.I2, E.I, E.U)
"""Numbers that may not be their own hash."""
_PAGE = 64
_Entry = dict[str, Value]


async def of_dictionary(
    runtime: Runtime, method: Method, this: Value | None, arguments: Sequence[Value]
) -> Value | None:
    """None where the layout or the comparer is not the one known here, or a call is quicker."""
    name, names = method.definition.name, ("_buckets", "_entries", "_comparer", "_count", "_freeCount")
    fields = [field for each in names if (field := field_named(method.owner, each))]
    if this is None or len(fields) < len(names) or name not in ("get_Item", "ContainsKey", "get_Count"):
        return None
    buckets, entries, comparer, count, free = [await runtime.field(this, field) for field in fields]
    if name == "get_Count":
        return Primitive(count.type, integer(count) - integer(free))
    is_default = isinstance(comparer, Null) or (
        comparer.type.module is method.module and comparer.type.name.endswith(_DEFAULT_COMPARERS)
    )
    key = await _plain(runtime, arguments[0])
    if key is None or not is_default or arguments[0].type is not method.owner.arguments[0]:
        return None
    found = None
    if isinstance(buckets, Array) and isinstance(entries, Array):
        assert entries.type.element
        # .NET's own class library hashes, and marks free entries, in other ways.
        if not (hashes := field_named(entries.type.element, "hashCode")) or hashes.type.code != E.I4:
            return None
        code = underlying(arguments[0].type).code
        if isinstance(key, int) and code not in _FOLDED:
            found = await _follow(runtime, buckets, entries, integer(count), key, code)
        elif runtime.engine.can_call and integer(count) > _PAGE:
            return None
        else:
            found = await _scan(runtime, entries, integer(count), key)
    if found:
        return usable(found["value"]) if name == "get_Item" else boolean(count.type, True)
    if name == "get_Item":
        raise Thrown("System.Collections.Generic.KeyNotFoundException", "The key is not in the dictionary.")
    return boolean(count.type, False)


async def _follow(
    runtime: Runtime, buckets: Array, entries: Array, count: int, key: int, code: E
) -> _Entry | None:
    bucket = ((key ^ key >> 32 if code in (E.I8, E.U8) else key) & _MASK) % buckets.count
    (head,) = await runtime.engine.read_elements(buckets, bucket, 1)
    # A bucket counts entries from 1 since Mono 6, and from 0 before.
    for position in (integer(head) - 1, integer(head)):
        seen = set()  # A race in the program can leave a chain in a loop.
        while 0 <= position < count and position not in seen:
            seen.add(position)
            (entry,) = await _entries(runtime, entries, position, 1)
            if integer(entry["hashCode"]) < 0 or integer(entry["hashCode"]) % buckets.count != bucket:
                break
            if integer(entry["key"]) == key:
                return entry
            position = integer(entry["next"])
    return None


async def _scan(runtime: Runtime, entries: Array, count: int, key: str | int) -> _Entry | None:
    """For keys, such as strings, whose hash function is the class library's own affair."""
    for start in range(0, count, _PAGE):
        for entry in await _entries(runtime, entries, start, min(_PAGE, count - start)):
            await runtime.step()
            if integer(entry["hashCode"]) >= 0 and await _plain(runtime, entry["key"]) == key:
                return entry
    return None


async def _entries(runtime: Runtime, entries: Array, start: int, count: int) -> list[_Entry]:
    found = []
    for entry in map(usable, await runtime.engine.read_elements(entries, start, count)):
        assert isinstance(entry, Composite), entry
        found.append({f.name: each for f, each in zip(entry.type.instance_fields, entry.fields, strict=True)})
    return found


async def _plain(runtime: Runtime, key: Value) -> str | int | None:
    if isinstance(key, String):
        return await to_text(runtime, key)
    return key.value if isinstance(key, Primitive) and not isinstance(key.value, float) else None
