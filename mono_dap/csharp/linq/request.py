"""One call of a method that we carry out, with its arguments under the names that .NET gives them."""

from collections.abc import AsyncIterator, Awaitable, Callable, Hashable, Iterable, Sequence
from itertools import count
from typing import Any

from mono_dap.csharp.data import Closure, Made, integer
from mono_dap.csharp.errors import Thrown
from mono_dap.csharp.functions import invoker
from mono_dap.csharp.linq.comparing import identity
from mono_dap.csharp.linq.sources import element_type, elements, everything
from mono_dap.csharp.runtime import Runtime
from mono_dap.engine.relations import parameter_types, return_type
from mono_dap.engine.types import Method, Type
from mono_dap.engine.values import Null, Primitive, Value
from mono_dap.symbols import ElementType as E

Function = Callable[..., Awaitable[Value]]


class Table(dict[str, Callable[["Request"], Any]]):
    """Implementations by method name. An async generator is a lazy operator."""

    def __call__[F: Callable[..., Any]](self, *names: str) -> Callable[[F], F]:
        def add(function: F) -> F:
            self.update(dict.fromkeys(names, function))
            return function

        return add


OPERATORS = Table()
"""The methods of System.Linq.Enumerable."""


async def _itself(value: Value) -> Value:
    return value


def out_of_range(name: str) -> Thrown:
    message = f"Specified argument was out of the range of valid values. Parameter name: {name}"
    return Thrown("System.ArgumentOutOfRangeException", message)


def invalid(message: str) -> Thrown:
    return Thrown("System.InvalidOperationException", message)


class Request:
    def __init__(
        self, runtime: Runtime, method: Method, this: Value | None, arguments: Sequence[Value]
    ) -> None:
        names = [each.name for each in method.definition.parameters]
        self.runtime = runtime
        self.name = method.definition.name
        self.result = return_type(method)
        self.values = dict(zip(names, arguments, strict=True))
        self.types = dict(zip(names, parameter_types(method), strict=True))
        self.source = this or next(iter(arguments), Null(self.result))
        self._source_type = this.type if this else next(iter(self.types.values()), self.result)
        comparer = self.values.get("comparer")
        self.comparer = None if isinstance(comparer, Null) else comparer

    @property
    def element(self) -> Type:
        """The type of the source's elements."""
        return element_type(self._source_type) or self.result.system.primitive(E.OBJECT)

    def number(self, name: str) -> int:
        return integer(self.values[name])

    def elements(self, skip: int = 0) -> AsyncIterator[Value]:
        return elements(self.runtime, self.source, skip)

    async def everything(self) -> list[Value]:
        return await everything(self.runtime, self.source)

    def gives(self, name: str) -> Type:
        """What a delegate returns, or the element type if it was not given."""
        invoke = invoker(self.types[name]) if name in self.types else None
        return return_type(invoke) if invoke else self.element

    def function(self, name: str) -> Function:
        """A delegate argument. One that this overload lacks changes nothing."""
        if (value := self.values.get(name)) is None:
            return _itself
        if isinstance(value, Closure) and value.run:
            return value.run
        invoke = invoker(self.types[name])
        assert invoke is not None
        return lambda *arguments: self.runtime.call(invoke, value, arguments)

    def counting(self, name: str) -> Function:
        """A delegate for one pass over the elements, which is also given the index if it takes one."""
        function, indexes, number = self.function(name), count(), self.result.system.primitive(E.I4)
        if name not in self.types or len(self.types[name].arguments) < 3:
            return function
        return lambda value: function(value, Primitive(number, next(indexes)))

    async def matching(self, name: str = "predicate") -> AsyncIterator[Value]:
        test = self.counting(name)
        async for each in self.elements():
            if test is _itself or integer(await test(each)):
                yield each

    async def identity(self, value: Value, of: Type) -> Hashable:
        return await identity(self.runtime, value, of, self.comparer)

    def made(self, items: Iterable[Value], of: Type | None = None) -> Made:
        return Made(of or self.result, 0, 0, tuple(items))

    def answer(self, number: int) -> Value:
        return Primitive(self.result, bool(number) if self.result.code == E.BOOLEAN else number)
