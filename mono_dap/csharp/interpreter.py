"""Runs a typed tree against a halted debuggee."""

from collections.abc import Awaitable, Callable, Sequence
from typing import Any

from mono_dap.csharp import linq, reflection, tree
from mono_dap.csharp.data import Closure, default, integer, string, unwrapped, wrapped
from mono_dap.csharp.errors import null_reference
from mono_dap.csharp.place import Home
from mono_dap.csharp.runtime import Runtime, usable
from mono_dap.csharp.shortcuts import returned_field, shortcut
from mono_dap.engine.errors import DebugError
from mono_dap.engine.relations import implementation, is_nullable, methods_named
from mono_dap.engine.types import Field, Type
from mono_dap.engine.values import Composite, Null, Object, Value
from mono_dap.symbols import ElementType


class Interpreter:
    """One evaluation. All the variables in `homes` are read in one batch, when the first is needed."""

    def __init__(
        self,
        runtime: Runtime,
        homes: Sequence[Home],
        read: Callable[[Sequence[Home]], Awaitable[list[Value]]],
        exception: Object | None,
        initialized: set[Type],
        *,
        passive: bool,
    ) -> None:
        """`initialized` collects types whose static constructor has run. `passive` bars explicit calls."""
        self._runtime = runtime
        self._homes = homes
        self._read = read
        self._exception = exception
        self._initialized = initialized
        self._passive = passive
        self._variables: dict[Home, Value] = {}
        self._read_after_calls = -1
        self._temporaries: dict[tree.Temporary, Value] = {}

    async def result(self, root: tree.Expression) -> Value:
        try:
            return wrapped(await linq.finished(self._runtime, await self._run(root)), root.type)
        finally:
            await self._runtime.dispose()

    def _run(self, node: tree.Expression) -> Awaitable[Value]:
        return _STEPS[type(node)](self, node)

    async def _constant(self, node: tree.Constant) -> Value:
        return usable(node.value)

    async def _variable(self, node: tree.Variable) -> Value:
        if self._read_after_calls != self._runtime.calls:
            self._read_after_calls = self._runtime.calls
            self._variables = dict(zip(self._homes, await self._read(self._homes), strict=True))
        return usable(self._variables[node.home])

    async def _last_exception(self, node: tree.LastException) -> Value:
        assert self._exception is not None
        return self._exception

    async def _temporary(self, node: tree.Temporary) -> Value:
        return self._temporaries[node]

    async def _let(self, node: tree.Let) -> Value:
        self._temporaries[node.temporary] = await self._run(node.value)
        return await self._run(node.body)

    async def _lambda(self, node: tree.Lambda) -> Value:
        captured = dict(self._temporaries)

        async def run(*arguments: Value) -> Value:
            outer = self._temporaries
            self._temporaries = captured | dict(zip(node.parameters, arguments, strict=True))
            try:
                return await self._run(node.body)
            finally:
                self._temporaries = outer

        return Closure(node.type, 0, 0, None, (), run)

    async def _conditional(self, node: tree.Conditional) -> Value:
        return await self._run(node.then if integer(await self._run(node.condition)) else node.otherwise)

    async def _compute(self, node: tree.Compute) -> Value:
        return node.function(*[await self._run(operand) for operand in node.operands])

    async def _perform(self, node: tree.Perform) -> Value:
        return await node.function(self._runtime, *[await self._run(operand) for operand in node.operands])

    async def _field(self, node: tree.FieldRead) -> Value:
        if node.target is None:
            return await self._static(node.field)
        return await self._runtime.field(await self._run(node.target), node.field)

    async def _static(self, field: Field) -> Value:
        engine, frame, owner = self._runtime.engine, self._runtime.frame, field.owner
        if owner.code == ElementType.STRING and field.name == "Empty":
            return string(owner, "")
        value = usable((await engine.read_statics(frame, [field]))[0])
        # Reading runs no code, so a zero may only mean that the static constructor is yet to run.
        if engine.can_call and owner not in self._initialized and value == unwrapped(default(field.type)):
            self._initialized.add(owner)
            if methods_named(owner, ".cctor"):
                await reflection.initialize(owner, self._runtime)
                return await self._static(field)
        return value

    async def _call(self, node: tree.Call) -> Value:
        method = node.method
        if node.is_explicit and self._passive:
            raise DebugError(f"A hover does not call {method.definition.name}: evaluate it as a watch.")
        this = await self._run(node.target) if node.target else None
        arguments = [await self._run(argument) for argument in node.arguments]
        if isinstance(this, Null) and not is_nullable(method.owner):
            raise null_reference()
        if (answer := await linq.answer(self._runtime, method, this, arguments)) is not None:
            return answer
        is_dispatched = this is not None and node.virtual and not is_nullable(method.owner)
        actual = implementation(method, this.type) if this and is_dispatched else method
        if actual is not None:
            if (answer := await shortcut(self._runtime, actual, this, arguments)) is not None:
                return answer
            if field := returned_field(actual):
                if field.definition.is_static:
                    return await self._static(field)
                if isinstance(this, Object | Composite) and field in this.type.instance_fields:
                    return await self._runtime.field(this, field)
        return await self._runtime.call(method, this, arguments, virtual=node.virtual)


_STEPS: dict[type, Callable[[Interpreter, Any], Awaitable[Value]]] = {
    tree.Constant: Interpreter._constant,
    tree.Variable: Interpreter._variable,
    tree.LastException: Interpreter._last_exception,
    tree.Temporary: Interpreter._temporary,
    tree.Lambda: Interpreter._lambda,
    tree.Let: Interpreter._let,
    tree.Conditional: Interpreter._conditional,
    tree.Compute: Interpreter._compute,
    tree.Perform: Interpreter._perform,
    tree.FieldRead: Interpreter._field,
    tree.Call: Interpreter._call,
}
