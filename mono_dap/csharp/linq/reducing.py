"""The operators that give their answer at once."""

from collections import deque

from mono_dap.csharp import numbers
from mono_dap.csharp.data import Keyed, Made, default, integer, unwrapped
from mono_dap.csharp.linq.comparing import identity, ranks
from mono_dap.csharp.linq.request import OPERATORS, Request, invalid, out_of_range
from mono_dap.csharp.linq.sources import elements, known_count
from mono_dap.engine.relations import generic, is_assignable, non_nullable, nullable
from mono_dap.engine.values import Null, Primitive, Value
from mono_dap.symbols import ElementType as E

LIST = "System.Collections.Generic.List`1"
_EMPTY = "Sequence contains no elements"


@OPERATORS("AsEnumerable")
async def _as_enumerable(request: Request) -> Value:
    return request.source


@OPERATORS("ToArray", "ToList")
async def _to_list(request: Request) -> Value:
    return request.made(await request.everything())


@OPERATORS("Count", "LongCount")
async def _count(request: Request) -> Value:
    count = None if "predicate" in request.values else await known_count(request.runtime, request.source)
    if count is None:
        count = 0
        async for _ in request.matching():
            count += 1
    return request.answer(count)


@OPERATORS("Any")
async def _any(request: Request) -> Value:
    return request.answer(await anext(request.matching(), None) is not None)


@OPERATORS("All")
async def _all(request: Request) -> Value:
    test = request.function("predicate")
    async for each in request.elements():
        if not integer(await test(each)):
            return request.answer(False)
    return request.answer(True)


@OPERATORS("Contains")
async def _contains(request: Request) -> Value:
    runtime, source, of, value = request.runtime, request.source, request.element, request.values["value"]
    collection = generic(of, "System.Collections.Generic", "ICollection`1", of)
    # A collection is asked itself, since it may have a comparer of its own.
    if "comparer" not in request.values and is_assignable(source.type, collection):
        if isinstance(source, Keyed) and len(source.type.arguments) == 1:
            return request.answer(await identity(runtime, value, of, source.comparer) in source.index)
        if not (isinstance(source, Made) or source.type.rank or source.type.name == LIST):
            return await runtime.call_core(collection, "Contains", source, (of, value))
    return request.answer(await position_of(request, value) >= 0)


async def position_of(request: Request, value: Value) -> int:
    of, position = request.element, 0
    wanted = await request.identity(value, of)
    async for each in request.elements():
        if await request.identity(each, of) == wanted:
            return position
        position += 1
    return -1


@OPERATORS("SequenceEqual")
async def _sequence_equal(request: Request) -> Value:
    others, of = elements(request.runtime, request.values["second"]), request.element
    async for each in request.elements():
        other = await anext(others, None)
        if other is None or await request.identity(each, of) != await request.identity(other, of):
            return request.answer(False)
    return request.answer(await anext(others, None) is None)


def _or_default(request: Request, found: Value | None) -> Value:
    if found is not None:
        return found
    if request.name.endswith("OrDefault"):
        return unwrapped(default(request.result))
    if "index" in request.values:
        raise out_of_range("index")
    raise invalid("Sequence contains no matching element" if "predicate" in request.values else _EMPTY)


@OPERATORS("First", "FirstOrDefault")
async def _first(request: Request) -> Value:
    return _or_default(request, await anext(request.matching(), None))


@OPERATORS("Last", "LastOrDefault")
async def _last(request: Request) -> Value:
    count = None if "predicate" in request.values else await known_count(request.runtime, request.source)
    last: deque[Value] = deque(maxlen=1)
    async for each in request.elements(count - 1) if count else request.matching():
        last.append(each)
    return _or_default(request, last[0] if last else None)


@OPERATORS("Single", "SingleOrDefault")
async def _single(request: Request) -> Value:
    matches = request.matching()
    found = await anext(matches, None)
    if await anext(matches, None) is not None:
        raise invalid(
            f"Sequence contains more than one {'matching ' * ('predicate' in request.values)}element"
        )
    return _or_default(request, found)


@OPERATORS("ElementAt", "ElementAtOrDefault")
async def _element_at(request: Request) -> Value:
    index = request.number("index")
    return _or_default(request, None if index < 0 else await anext(request.elements(index), None))


@OPERATORS("Aggregate")
async def _aggregate(request: Request) -> Value:
    total, combine = request.values.get("seed"), request.function("func")
    async for each in request.elements():
        total = each if total is None else await combine(total, each)
    return await request.function("resultSelector")(_or_default(request, total))


async def _present(request: Request) -> list[Value]:
    """What Sum, Average, Min and Max work on. They all pass over nulls."""
    select = request.function("selector")
    return [value for each in await request.everything() if not isinstance(value := await select(each), Null)]


def _of_nothing(request: Request) -> Value:
    if nullable(request.result) is not request.result:
        raise invalid(_EMPTY)
    return Null(request.result)


@OPERATORS("Sum", "Average")
async def _sum(request: Request) -> Value:
    values, result = await _present(request), non_nullable(request.result)
    system, of = result.system, non_nullable(request.gives("selector"))
    if of.code == E.R4 or (of.code == E.I4 and request.name == "Average"):
        of = system.primitive(E.R8 if of.code == E.R4 else E.I8)
    total = default(of)
    for each in values:
        total = numbers.binary("+", of, True, total, each)
    if request.name == "Average":
        if not values:
            return _of_nothing(request)
        of = system.primitive(E.R8) if of.code == E.I8 else of
        count = Primitive(system.primitive(E.I8), len(values))
        total = numbers.binary("/", of, True, *(numbers.convert(of, True, each) for each in (total, count)))
    return total if of is result else numbers.convert(result, False, total)


@OPERATORS("Min", "Max")
async def _extreme(request: Request) -> Value:
    if not (values := await _present(request)):
        return _of_nothing(request)
    found = await ranks(request.runtime, values, request.result)
    return values[found.index(min(found) if request.name == "Min" else max(found))]
