"""The typed tree that the binder makes and the interpreter runs.

The binder lowers C# to these few nodes: `?.`, `??`, `&&` and lifted operators all become `Let` and
`Conditional`. While it runs, a nullable value is `Null` or the plain value, as a boxed one is.
"""

from collections.abc import Awaitable, Callable, Sequence

from msgspec import Struct

from mono_dap.csharp.errors import CompileError, Thrown
from mono_dap.csharp.place import Home
from mono_dap.engine.types import Field, Method, Type
from mono_dap.engine.values import Null, Primitive, Value
from mono_dap.symbols import ElementType

NULL, DEFAULT = "null", "default"
"""The names of the stand-in types of the two literals that have no type."""


class Expression(Struct, eq=False):
    type: Type


class Constant(Expression):
    value: Value


class Variable(Expression):
    home: Home
    tuple_names: tuple[str | None, ...] = ()


class LastException(Expression):
    """`$exception`."""


class Temporary(Expression):
    """The value of the `Let` that names this very node."""


class Let(Expression):
    temporary: Temporary
    value: Expression
    body: Expression


class Conditional(Expression):
    condition: Expression
    then: Expression
    otherwise: Expression


class FieldRead(Expression):
    target: Expression | None
    field: Field


class Call(Expression):
    method: Method
    target: Expression | None
    arguments: Sequence[Expression]
    virtual: bool = True
    is_explicit: bool = False
    """Whether the user wrote a call, rather than a property, an indexer or an operator."""


class Compute(Expression):
    """A function of its operands' values alone."""

    function: Callable[..., Value]
    operands: Sequence[Expression]


class Perform(Expression):
    """An operation that needs the debuggee. The function takes a `Runtime`, then its operands' values."""

    function: Callable[..., Awaitable[Value]]
    operands: Sequence[Expression]


class Lambda(Expression):
    """A delegate whose body we run."""

    parameters: Sequence[Temporary]
    body: Expression


class Untyped(Expression):
    """What gets its type from what it is converted to. Its own `type` is a stand-in."""

    def converted(self, target: Type) -> Expression:
        """Raises CompileError if there is no conversion."""
        raise NotImplementedError

    def fits(self, target: Type) -> bool:
        try:
            self.converted(target)
        except CompileError:
            return False
        return True


class Declared(Temporary):
    """A variable that the expression itself declares, as a pattern or `out var` does."""


class Assign(Expression):
    """Finds the target's storage once, and gives what it stores there."""

    target: Expression
    value: Expression
    old: Temporary | None = None
    """Stands for the target's value before, in `value`."""
    gives_old: bool = False
    only_if_null: bool = False


class Reference(Untyped):
    """A `ref` or `out` argument. It is copied in before the call, and out after it."""

    target: Expression
    is_out: bool

    def fits(self, target: Type) -> bool:
        return self.type is target or self.type.name == DEFAULT

    def converted(self, target: Type) -> Expression:
        self.target.type = target
        return Reference(target, self.target, self.is_out)


class Tuple(Compute):
    names: tuple[str | None, ...]


class Late(Expression):
    """A whole expression that can be bound only once the real type of one part is known.

    It takes on the type that it last turned out to have.
    """

    part: Expression
    rebind: Callable[[Value], tuple[Expression, Sequence[Home]]]


def boolean(beside: Type, truth: object) -> Primitive:
    return Primitive(beside.system.primitive(ElementType.BOOLEAN), bool(truth))


def constant(value: Value) -> Constant:
    return Constant(value.type, value)


def is_null_literal(expression: Expression) -> bool:
    return expression.type.name == NULL


def all_constant(operands: Sequence[Expression]) -> bool:
    return all(isinstance(operand, Constant) for operand in operands)


def folded(result: Type, function: Callable[..., Value], *operands: Expression) -> Expression:
    """A computation, done now if its operands are constants."""
    values = [operand.value for operand in operands if isinstance(operand, Constant)]
    if len(values) < len(operands):
        return Compute(result, function, operands)
    try:
        return Constant(result, function(*values))
    except Thrown as error:
        way_out = " Use unchecked(…) to let integers wrap." if "Overflow" in str(error) else ""
        raise CompileError(f"{error}{way_out}") from None


def retyped(operand: Expression, to: Type) -> Expression:
    """The same value under another static type."""
    return operand if operand.type is to else Compute(to, lambda value: value, (operand,))


def test(function: Callable[..., object], *operands: Expression) -> Expression:
    """A predicate on values."""
    yes, no = boolean(operands[0].type, True), boolean(operands[0].type, False)
    return Compute(yes.type, lambda *values: yes if function(*values) else no, operands)


def any_null(*operands: Expression) -> Expression:
    return test(lambda *values: any(isinstance(value, Null) for value in values), *operands)


def let(values: Sequence[Expression], body: Callable[..., Expression]) -> Expression:
    """Evaluates each value once, in order, for a body that may use them many times."""
    temporaries = [Temporary(value.type) for value in values]
    result = body(*temporaries)
    for temporary, value in reversed(list(zip(temporaries, values, strict=True))):
        result = Let(result.type, temporary, value, result)
    return result
