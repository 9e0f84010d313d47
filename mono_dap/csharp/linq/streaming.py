"""The operators that give a lazy sequence."""

from collections.abc import AsyncIterator, Hashable

from mono_dap.csharp.conversions import downcast, is_instance
from mono_dap.csharp.data import default, integer, unwrapped
from mono_dap.csharp.linq.request import OPERATORS, Request
from mono_dap.csharp.linq.sources import elements
from mono_dap.engine.values import Primitive, Value

Values = AsyncIterator[Value]


@OPERATORS("Where")
async def _where(request: Request) -> Values:
    async for each in request.matching():
        yield each


@OPERATORS("Select")
async def _select(request: Request) -> Values:
    select = request.counting("selector")
    async for each in request.elements():
        yield await select(each)


@OPERATORS("SelectMany")
async def _select_many(request: Request) -> Values:
    is_paired = "resultSelector" in request.values
    select = request.counting("collectionSelector" if is_paired else "selector")
    pair = request.function("resultSelector")
    async for outer in request.elements():
        async for inner in elements(request.runtime, await select(outer)):
            yield await pair(outer, inner) if is_paired else inner


@OPERATORS("Take")
async def _take(request: Request) -> Values:
    if (left := request.number("count")) > 0:
        async for each in request.elements():
            yield each
            if not (left := left - 1):
                return


@OPERATORS("Skip")
async def _skip(request: Request) -> Values:
    async for each in request.elements(max(request.number("count"), 0)):
        yield each


@OPERATORS("TakeLast", "SkipLast")
async def _at_the_end(request: Request) -> Values:
    items = await request.everything()
    cut = max(len(items) - max(request.number("count"), 0), 0)
    for each in items[cut:] if request.name == "TakeLast" else items[:cut]:
        yield each


@OPERATORS("TakeWhile")
async def _take_while(request: Request) -> Values:
    test = request.counting("predicate")
    async for each in request.elements():
        if not integer(await test(each)):
            return
        yield each


@OPERATORS("SkipWhile")
async def _skip_while(request: Request) -> Values:
    test, has_begun = request.counting("predicate"), False
    async for each in request.elements():
        if has_begun := has_begun or not integer(await test(each)):
            yield each


@OPERATORS("Concat", "Append", "Prepend")
async def _concat(request: Request) -> Values:
    if request.name == "Prepend":
        yield request.values["element"]
    async for each in request.elements():
        yield each
    if request.name == "Append":
        yield request.values["element"]
    elif "second" in request.values:
        async for each in elements(request.runtime, request.values["second"]):
            yield each


@OPERATORS("Reverse")
async def _reverse(request: Request) -> Values:
    for each in reversed(await request.everything()):
        yield each


@OPERATORS("Zip")
async def _zip(request: Request) -> Values:
    others, pair = elements(request.runtime, request.values["second"]), request.function("resultSelector")
    async for each in request.elements():
        if (other := await anext(others, None)) is None:
            return
        yield await pair(each, other)


@OPERATORS("DefaultIfEmpty")
async def _default_if_empty(request: Request) -> Values:
    is_empty = True
    async for each in request.elements():
        is_empty = False
        yield each
    if is_empty:
        yield request.values.get("defaultValue") or unwrapped(default(request.element))


@OPERATORS("Cast", "OfType")
async def _cast(request: Request) -> Values:
    (target,) = request.result.arguments
    async for each in request.elements():
        if request.name == "Cast" or is_instance(target, each):
            yield downcast(target, each)


@OPERATORS("Distinct", "Union", "Except")
async def _distinct(request: Request) -> Values:
    seen, of = await _second_set(request) if request.name == "Except" else set(), request.element
    async for each in _concat(request) if request.name == "Union" else request.elements():
        if (key := await request.identity(each, of)) not in seen:
            seen.add(key)
            yield each


@OPERATORS("Intersect")
async def _intersect(request: Request) -> Values:
    wanted, of = await _second_set(request), request.element
    async for each in request.elements():
        if (key := await request.identity(each, of)) in wanted:
            wanted.remove(key)
            yield each


async def _second_set(request: Request) -> set[Hashable]:
    of = request.element
    return {
        await request.identity(each, of) async for each in elements(request.runtime, request.values["second"])
    }


@OPERATORS("Range")
async def _range(request: Request) -> Values:
    start = request.number("start")
    for number in range(start, start + request.number("count")):
        yield Primitive(request.result.arguments[0], number)


@OPERATORS("Repeat", "Empty")
async def _repeat(request: Request) -> Values:
    for _ in range(request.number("count") if request.values else 0):
        yield request.values["element"]
