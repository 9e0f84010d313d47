"""The operators that order, group, join or index by a key."""

from collections.abc import AsyncIterator, Hashable

from mono_dap.csharp.data import Keyed, Lazy, Made, wrapped
from mono_dap.csharp.errors import Thrown
from mono_dap.csharp.linq.comparing import ranks
from mono_dap.csharp.linq.request import OPERATORS, Request
from mono_dap.csharp.linq.sources import element_type, elements, null_argument
from mono_dap.csharp.strings import to_text
from mono_dap.engine.errors import DebugError
from mono_dap.engine.relations import generic
from mono_dap.engine.types import Type
from mono_dap.engine.values import Composite, Null, Value

Groups = dict[Hashable, tuple[Value, list[Value]]]


class _Ordered(Lazy, frozen=True):
    levels: tuple[Request, ...] = ()


@OPERATORS("OrderBy", "OrderByDescending", "ThenBy", "ThenByDescending")
async def _order(request: Request) -> Value:
    levels: tuple[Request, ...] = (request,)
    if request.name.startswith("Then"):
        if not isinstance(request.source, _Ordered):
            raise DebugError(
                f"{request.name} cannot extend an ordering that the program made: start with OrderBy."
            )
        levels = (*request.source.levels, request)

    async def ordered() -> AsyncIterator[Value]:
        items = await levels[0].everything()
        order = list(range(len(items)))
        for level in reversed(levels):
            select = level.function("keySelector")
            keys = [await select(each) for each in items]
            found = await ranks(level.runtime, keys, level.gives("keySelector"), level.comparer)
            order.sort(key=found.__getitem__, reverse=level.name.endswith("Descending"))
        for index in order:
            yield items[index]

    return _Ordered(request.result, 0, 0, None, (), ordered, levels)


async def _groups(request: Request, source: Value, selector: str) -> Groups:
    groups: Groups = {}
    key_of, element_of, of = (
        request.function(selector),
        request.function("elementSelector"),
        request.gives(selector),
    )
    async for each in elements(request.runtime, source):
        key = await key_of(each)
        groups.setdefault(await request.identity(key, of), (key, []))[1].append(await element_of(each))
    return groups


def _sequence_of(element: Type) -> Type:
    return generic(element, "System.Collections.Generic", "IEnumerable`1", element)


def _grouping(request: Request, key: Value, items: list[Value]) -> Value:
    of = element_type(request.result)
    assert of is not None
    return Made(of, 0, 0, tuple(items), (("Key", key),))


@OPERATORS("GroupBy")
async def _group_by(request: Request) -> AsyncIterator[Value]:
    of = _sequence_of(request.gives("elementSelector"))
    for key, items in (await _groups(request, request.source, "keySelector")).values():
        if "resultSelector" in request.values:
            yield await request.function("resultSelector")(key, request.made(items, of))
        else:
            yield _grouping(request, key, items)


@OPERATORS("Join", "GroupJoin")
async def _join(request: Request) -> AsyncIterator[Value]:
    groups = await _groups(request, request.values["inner"], "innerKeySelector")
    groups.pop(None, None)
    key_of, pair = request.function("outerKeySelector"), request.function("resultSelector")
    of = request.gives("outerKeySelector")
    async for outer in request.elements():
        found = groups.get(await request.identity(await key_of(outer), of))
        matches = found[1] if found else []
        for inner in matches if request.name == "Join" else [request.made(matches, request.types["inner"])]:
            yield await pair(outer, inner)


def _keyed(request: Request, index: dict[Hashable, Value]) -> Value:
    return Keyed(request.result, 0, 0, tuple(index.values()), (), request.comparer, index)


@OPERATORS("ToLookup")
async def _to_lookup(request: Request) -> Value:
    groups = await _groups(request, request.source, "keySelector")
    return _keyed(request, {name: _grouping(request, *group) for name, group in groups.items()})


@OPERATORS("ToDictionary")
async def _to_dictionary(request: Request) -> Value:
    key_type, value_type = request.result.arguments
    pair = generic(key_type, "System.Collections.Generic", "KeyValuePair`2", key_type, value_type)
    index: dict[Hashable, Value] = {}
    for name, (key, items) in (await _groups(request, request.source, "keySelector")).items():
        if isinstance(key, Null):
            raise null_argument("key")
        if len(items) > 1:
            text = await to_text(request.runtime, key)
            message = f"An item with the same key has already been added. Key: {text}"
            raise Thrown("System.ArgumentException", message)
        index[name] = Composite(pair, (wrapped(key, key_type), wrapped(items[0], value_type)))
    return _keyed(request, index)


@OPERATORS("ToHashSet")
async def _to_set(request: Request) -> Value:
    groups = await _groups(request, request.source, "keySelector")
    return _keyed(request, {name: key for name, (key, _) in groups.items()})
