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
_FOLDS = {E.CHAR: 16, E.I1: 8, E.I2: 16}


async def of_dictionary(
    runtime: Runtime, method: Method, this: Value | None, arguments: Sequence[Value]
) -> Value | None:
    """None where the layout, the comparer or the hash function is not the one known here."""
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
    if isinstance(buckets, Array) and isinstance(entries, Array) and integer(count):
        code = underlying(arguments[0].type).code
        (head,) = await runtime.engine.read_elements(buckets, _hash(key, code) % buckets.count, 1)
        position = integer(head) - 1
        for _ in range(entries.count):
            if position < 0:
                break
            entry = await _entry(runtime, entries, position)
            if await _plain(runtime, entry["key"]) == key:
                return usable(entry["value"]) if name == "get_Item" else boolean(count.type, True)
            position = integer(entry["next"])
        # A miss proves something only if the program hashes as we do.
        sample = await _entry(runtime, entries, integer(count) - 1)
        known = await _plain(runtime, sample["key"])
        if known is None or _hash(known, code) != integer(sample["hashCode"]) or code in _FOLDS:
            return None
    if name == "get_Item":
        raise Thrown("System.Collections.Generic.KeyNotFoundException", "The key is not in the dictionary.")
    return boolean(count.type, False)


async def _entry(runtime: Runtime, entries: Array, position: int) -> dict[str, Value]:
    entry = usable((await runtime.engine.read_elements(entries, position, 1))[0])
    assert isinstance(entry, Composite), entry
    return {field.name: each for field, each in zip(entry.type.instance_fields, entry.fields, strict=True)}


async def _plain(runtime: Runtime, key: Value) -> str | int | None:
    if isinstance(key, String):
        return await to_text(runtime, key)
    return key.value if isinstance(key, Primitive) and not isinstance(key.value, float) else None


def _hash(key: str | int, code: E) -> int:
    if isinstance(key, str):
        halves = [5381, 5381]
        for index, unit in enumerate(key.partition("\0")[0]):
            halves[index % 2] = (halves[index % 2] * 33 ^ ord(unit)) & _MASK
        return halves[0] + halves[1] * 1566083941 & _MASK
    if code in (E.I8, E.U8):
        return (key ^ key >> 32) & _MASK
    return (key ^ key << _FOLDS[code] if code in _FOLDS else key) & _MASK
