"""The methods of List and Array that take delegates, and the members of collections that we made."""

from collections.abc import AsyncIterator

from mono_dap.csharp.data import Keyed, Made, default, integer, unwrapped
from mono_dap.csharp.errors import Thrown
from mono_dap.csharp.linq.comparing import identity
from mono_dap.csharp.linq.reducing import position_of
from mono_dap.csharp.linq.request import Request, Table, out_of_range
from mono_dap.csharp.linq.sources import null_argument
from mono_dap.engine.values import Composite, Null, Value

SEARCHES = Table()
"""For any list or array."""
MEMBERS = Table()
"""For those of our making."""


async def _matches(request: Request, *, wanted: bool = True) -> AsyncIterator[tuple[int, Value]]:
    """In the order and within the range that the method searches."""
    items, test, given = await request.everything(), request.function("match"), request.values
    indexes = range(len(items))[:: -1 if "Last" in request.name else 1]
    if "startIndex" in given:
        start = request.number("startIndex")
        if start not in indexes and start != indexes.stop:
            raise out_of_range("startIndex")
        indexes = range(start, indexes.stop, indexes.step)
    if "count" in given:
        if not 0 <= request.number("count") <= len(indexes):
            raise out_of_range("count")
        indexes = indexes[: request.number("count")]
    for index in indexes:
        await request.runtime.step()
        if bool(integer(await test(items[index]))) == wanted:
            yield index, items[index]


@SEARCHES("Find", "FindLast")
async def _find(request: Request) -> Value:
    found = await anext(_matches(request), None)
    return found[1] if found else unwrapped(default(request.result))


@SEARCHES("FindIndex", "FindLastIndex")
async def _find_index(request: Request) -> Value:
    found = await anext(_matches(request), None)
    return request.answer(found[0] if found else -1)


@SEARCHES("FindAll")
async def _find_all(request: Request) -> Value:
    return request.made([each async for _, each in _matches(request)])


@SEARCHES("Exists", "TrueForAll")
async def _exists(request: Request) -> Value:
    wanted = request.name == "Exists"
    return request.answer((await anext(_matches(request, wanted=wanted), None) is not None) == wanted)


@SEARCHES("ConvertAll")
async def _convert_all(request: Request) -> Value:
    convert = request.function("converter")
    return request.made([await convert(each) async for each in request.elements()])


@SEARCHES("ForEach")
async def _for_each(request: Request) -> Value:
    async for each in request.elements():
        await request.function("action")(each)
    return Null(request.result)


@SEARCHES("Contains", "IndexOf")
async def _index_of(request: Request) -> Value | None:
    if list(request.values) not in (["item"], ["array", "value"]):
        return None
    position = await position_of(request, [*request.values.values()][-1])
    return request.answer(position if request.name == "IndexOf" else position >= 0)


def _items(request: Request) -> tuple[Value, ...]:
    assert isinstance(request.source, Made)
    return request.source.items or ()


@MEMBERS("get_Count", "get_Length", "get_LongLength")
async def _count(request: Request) -> Value:
    return request.answer(len(_items(request)))


@MEMBERS("ToArray")
async def _to_array(request: Request) -> Value:
    return request.made(_items(request))


@MEMBERS("get_Key")
async def _key(request: Request) -> Value:
    assert isinstance(request.source, Made)
    return request.source.members[0][1]


@MEMBERS("get_Keys", "get_Values")
async def _side(request: Request) -> Value:
    pairs = (each.fields for each in await request.everything() if isinstance(each, Composite))
    return request.made(unwrapped(pair[request.name == "get_Values"]) for pair in pairs)


async def _entry(request: Request, source: Keyed) -> Value | None:
    (key,) = request.values.values()
    if isinstance(key, Null) and source.type.name.endswith("Dictionary`2"):
        raise null_argument("key")
    return source.index.get(await identity(request.runtime, key, source.type.arguments[0], source.comparer))


@MEMBERS("Contains", "ContainsKey")
async def _contains(request: Request) -> Value | None:
    if isinstance(request.source, Keyed):
        return request.answer(await _entry(request, request.source) is not None)
    return await _index_of(request)


@MEMBERS("get_Item")
async def _item(request: Request) -> Value:
    if not isinstance(request.source, Keyed):
        if not 0 <= request.number("index") < len(_items(request)):
            raise out_of_range("index")
        return _items(request)[request.number("index")]
    found = await _entry(request, request.source)
    if isinstance(found, Composite):
        return unwrapped(found.fields[1])
    if request.source.type.name == "System.Linq.ILookup`2":
        return request.made(found.items or () if isinstance(found, Made) else ())
    message = "The given key was not present in the dictionary."
    raise Thrown("System.Collections.Generic.KeyNotFoundException", message)
