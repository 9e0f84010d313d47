"""Chooses our implementation of a method."""

from collections.abc import Sequence
from functools import partial
from inspect import isasyncgenfunction
from typing import cast

from mono_dap.csharp.anonymous import Anonymous
from mono_dap.csharp.data import Closure, Lazy, Made, string
from mono_dap.csharp.linq import DICTIONARY, SIDES, keys, reducing, streaming  # noqa: F401
from mono_dap.csharp.linq.containers import MEMBERS, SEARCHES
from mono_dap.csharp.linq.request import OPERATORS, Request, out_of_range
from mono_dap.csharp.linq.sources import elements, null_argument
from mono_dap.csharp.runtime import Runtime
from mono_dap.csharp.strings import to_text
from mono_dap.engine.errors import DebugError
from mono_dap.engine.relations import is_interface
from mono_dap.engine.types import Method
from mono_dap.engine.values import Null, Value

_MAY_BE_NULL = ("comparer", "value", "item", "element", "defaultValue", "seed")


async def run(
    runtime: Runtime, method: Method, this: Value | None, arguments: Sequence[Value]
) -> Value | None:
    request, owner = Request(runtime, method, this, arguments), method.owner.name
    name = request.name
    if isinstance(this, Closure) and this.run and name == "Invoke":
        return await this.run(*arguments)
    if isinstance(this, Made) and isinstance(this.type, Anonymous):
        return await _of_anonymous(request)
    if owner == "System.String" and name in ("Join", "Concat"):
        return await _join(request)
    if isinstance(this, Made) and owner == "System.Object" and is_interface(this.type):
        raise DebugError(f"This sequence exists only in the debugger and has no {name}: add ToList() first.")
    if owner == "System.Linq.Enumerable":
        implementation = OPERATORS.get(name)
    elif owner in (reducing.LIST, "System.Array") and name in SEARCHES:
        implementation = SEARCHES[name]
    elif name in MEMBERS and (isinstance(this, Made) or (owner == DICTIONARY and name in SIDES)):
        return cast("Value | None", await MEMBERS[name](request))
    else:
        return None
    if implementation is None:
        return None
    _check(request)
    if isasyncgenfunction(implementation):
        return Lazy(request.result, 0, 0, None, (), partial(implementation, request))
    return cast("Value | None", await implementation(request))


def _check(request: Request) -> None:
    """Arguments are checked at the call, even where the work is put off."""
    for name, value in request.values.items():
        if isinstance(value, Null) and name not in _MAY_BE_NULL and request.name != "AsEnumerable":
            raise null_argument(name)
    if request.name in ("Range", "Repeat"):
        start, count = request.number("start") if request.name == "Range" else 0, request.number("count")
        if count < 0 or start + count > 1 << 31:
            raise out_of_range("count")


async def _of_anonymous(request: Request) -> Value | None:
    this = request.source
    if request.name == "ToString":
        return string(request.result, await to_text(request.runtime, this))
    if request.name == "Equals":
        ours, theirs = [await request.identity(each, each.type) for each in (this, request.values["obj"])]
        return request.answer(ours == theirs)
    return None


async def _join(request: Request) -> Value | None:
    """string.Join and string.Concat, which need no copy of the sequence in the debuggee."""
    given, runtime = dict(request.values), request.runtime
    separator = given.pop("separator", None)
    if list(given) not in (["values"], ["value"], ["args"]) or not isinstance(
        source := given.popitem()[1], Made
    ):
        return None
    texts = [await to_text(runtime, each) async for each in elements(runtime, source)]
    return string(request.result, (await to_text(runtime, separator) if separator else "").join(texts))
