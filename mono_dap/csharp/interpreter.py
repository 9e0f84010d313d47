"""Runs a typed tree against a halted debuggee."""

from collections.abc import Awaitable, Callable, Sequence
from typing import Any

from mono_dap.csharp import linq, reflection, storage, tree
from mono_dap.csharp.assignments import is_variable, setter_of
from mono_dap.csharp.data import Closure, default, integer, string, unwrapped, wrapped
from mono_dap.csharp.errors import null_reference
from mono_dap.csharp.place import Home, is_private, real_field
from mono_dap.csharp.runtime import Runtime, usable
from mono_dap.csharp.shortcuts import position_in, returned_field, shortcut, stored_field
from mono_dap.engine.errors import DebugError
from mono_dap.engine.relations import implementation, is_nullable, methods_named
from mono_dap.engine.types import Field, Type
from mono_dap.engine.values import Array, Composite, Null, Object, Value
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
        is_in_frame: bool = True,
    ) -> None:
        """`initialized` collects types whose static constructor has run. `passive` bars explicit calls."""
        self._runtime = runtime
        self._homes = homes
        self._read = read
        self._exception = exception
        self._initialized = initialized
        self._passive = passive
        self._is_in_frame = is_in_frame
        """Whether `read` gives the frame's own variables, rather than stand-ins."""
        self._variables: dict[Home, Value] = {}
        self._read_after_calls = -1
        self._temporaries: dict[tree.Temporary, Value] = {}

    async def result(self, root: tree.Expression) -> Value:
        try:
            return wrapped(await linq.finished(self._runtime, await self._run(root)), root.type)
        finally:
            await self._runtime.dispose()

    def _run(self, node: tree.Expression) -> Awaitable[Value]:
        if (step := _STEPS.get(type(node))) is None:
            raise DebugError(f"A {node.type.name} has no type of its own: cast it.")
        return step(self, node)

    async def _constant(self, node: tree.Constant) -> Value:
        return usable(node.value)

    async def _variable(self, node: tree.Variable) -> Value:
        if self._read_after_calls != self._runtime.calls and not self._is_unchanged(node.home):
            self._read_after_calls = self._runtime.calls
            self._variables = dict(zip(self._homes, await self._read(self._homes), strict=True))
        return usable(self._variables[node.home])

    def _is_unchanged(self, home: Home) -> bool:
        runtime = self._runtime
        was_read = self._is_in_frame and self._read_after_calls >= 0
        return was_read and not runtime.has_assigned and is_private(runtime.frame.method, home)

    async def _last_exception(self, node: tree.LastException) -> Value:
        assert self._exception is not None
        return self._exception

    async def _late(self, node: tree.Late) -> Value:
        root, self._homes = node.rebind(await self._run(node.part))
        self._read_after_calls = -1
        value = await self._run(root)
        node.type = root.type
        return value

    async def _assign(self, node: tree.Assign) -> Value:
        where = await self._locate(node.target)
        if node.old is None:
            await where.set(new := await self._run(node.value))
            return new
        old = self._temporaries[node.old] = await where.get()
        if node.only_if_null and not isinstance(old, Null):
            return old
        await where.set(new := await self._run(node.value))
        return old if node.gives_old else new

    async def _locate(self, node: tree.Expression) -> storage.Storage:
        """Evaluates the parts of a variable, a field, an element or a property, but not its value."""
        runtime = self._runtime
        if isinstance(node, tree.Declared):
            return storage.InTable(self._temporaries, node)
        if self._passive:
            raise DebugError("A hover does not assign: evaluate it as a watch.")
        match node:
            case tree.Variable(home=home) if not home.path:

                async def read() -> Value:
                    return usable((await self._read([home]))[0])

                return storage.InSlot(runtime, home.slot, node.type, read, self._is_in_frame)
            case tree.Variable(home=home):
                holder = Home(home.slot, home.path[:-1])
                (held,) = await self._read([holder])
                field = real_field(usable(held).type, home.path[-1]) or home.path[-1]
                if isinstance(held, Composite):
                    return storage.InStruct(
                        runtime, await self._locate(tree.Variable(held.type, holder)), field
                    )
                return storage.InObject(runtime, held, field, field.type)
            case tree.FieldRead(target=None, field=field):
                await self._static(field)  # A static constructor that ran later would undo the assignment.
                return storage.InStatic(runtime, field, field.type)
            case tree.FieldRead(target=tree.Expression() as target, field=field):
                if target.type.is_value_type:
                    return storage.InStruct(runtime, await self._locate(target), field)
                return storage.InObject(runtime, await self._run(target), field, field.type)
            case tree.Perform(operands=operands):
                array, *indexes = [await self._run(operand) for operand in operands]
                if isinstance(array, Null):
                    raise null_reference()
                if not isinstance(array, Array):
                    raise DebugError("The result of a query is not in the program, so it cannot be changed.")
                return storage.InArray(runtime, array, position_in(array, indexes))
        assert isinstance(node, tree.Call), node
        return await self._locate_property(node)

    async def _locate_property(self, node: tree.Call) -> storage.Storage:
        target, getter, setter = node.target, node.method, setter_of(node.method)
        assert setter is not None
        holder = await self._locate(target) if target and target.type.is_value_type else None
        this = await (holder.get() if holder else self._run(target)) if target else None
        arguments = [await self._run(argument) for argument in node.arguments]
        if isinstance(this, Null):
            raise null_reference()
        runtime, actual = (
            self._runtime,
            implementation(setter, this.type) if this and node.virtual else setter,
        )
        reader = implementation(getter, this.type) if this and node.virtual else getter
        if actual and this and (field := stored_field(actual)) and reader and field is returned_field(reader):
            if holder:
                return storage.InStruct(runtime, holder, field)
            if not this.type.is_value_type:
                return storage.InObject(runtime, this, field, field.type)

        async def write(value: Value) -> None:
            outcome = await runtime.call_fully(setter, this, [*arguments, value], virtual=node.virtual)
            if holder and outcome.this:
                await holder.set(outcome.this)

        return storage.Accessed(lambda: self._invoke(node, this, arguments), write)

    async def _call_with_references(self, node: tree.Call, holder: storage.Storage | None) -> Value:
        """A call that may change its arguments, or the struct in `holder`."""
        this = await (holder.get() if holder else self._run(node.target)) if node.target else None
        arguments, outputs = [], {}
        for index, argument in enumerate(node.arguments):
            if isinstance(argument, tree.Reference):
                where = outputs[index] = await self._locate(argument.target)
                arguments.append(unwrapped(default(argument.type)) if argument.is_out else await where.get())
            else:
                arguments.append(await self._run(argument))
        if isinstance(this, Null):
            raise null_reference()
        if not outputs and (answer := await self._answer(node, this, arguments)) is not None:
            return answer
        outcome = await self._runtime.call_fully(node.method, this, arguments, virtual=node.virtual)
        # Compared as text, since a NaN is unequal to itself.
        if holder and outcome.this and repr(outcome.this) != repr(this):
            await holder.set(outcome.this)
        for index, where in outputs.items():
            await where.set(usable(outcome.arguments[index]))
        return usable(outcome.value)

    async def _temporary(self, node: tree.Temporary) -> Value:
        if node not in self._temporaries:
            raise DebugError("A variable of a pattern is used where the pattern has not matched.")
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
        target = node.target
        may_change = target and node.is_explicit and target.type.code == ElementType.VALUETYPE
        if target and may_change and is_variable(target) and not is_nullable(target.type):
            return await self._call_with_references(node, await self._locate(target))
        if any(isinstance(argument, tree.Reference) for argument in node.arguments):
            return await self._call_with_references(node, None)
        this = await self._run(target) if target else None
        return await self._invoke(node, this, [await self._run(argument) for argument in node.arguments])

    async def _invoke(self, node: tree.Call, this: Value | None, arguments: Sequence[Value]) -> Value:
        answer = await self._answer(node, this, arguments)
        return answer or await self._runtime.call(node.method, this, arguments, virtual=node.virtual)

    async def _answer(self, node: tree.Call, this: Value | None, arguments: Sequence[Value]) -> Value | None:
        """The result of a call, if it can be had without making it."""
        method = node.method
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
        return None


_STEPS: dict[type, Callable[[Interpreter, Any], Awaitable[Value]]] = {
    tree.Constant: Interpreter._constant,
    tree.Variable: Interpreter._variable,
    tree.LastException: Interpreter._last_exception,
    tree.Temporary: Interpreter._temporary,
    tree.Lambda: Interpreter._lambda,
    tree.Declared: Interpreter._temporary,
    tree.Assign: Interpreter._assign,
    tree.Late: Interpreter._late,
    tree.Tuple: Interpreter._compute,
    tree.Let: Interpreter._let,
    tree.Conditional: Interpreter._conditional,
    tree.Compute: Interpreter._compute,
    tree.Perform: Interpreter._perform,
    tree.FieldRead: Interpreter._field,
    tree.Call: Interpreter._call,
}
