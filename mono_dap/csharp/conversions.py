"""Which conversions C# allows, and the trees that carry them out."""

from collections.abc import Callable, Sequence
from functools import partial

from msgspec import Struct

from mono_dap.csharp import numbers, tuples
from mono_dap.csharp.data import DECIMAL, default, unwrapped
from mono_dap.csharp.errors import CompileError, Thrown, null_reference
from mono_dap.csharp.spelling import type_name
from mono_dap.csharp.tree import (
    DEFAULT,
    Call,
    Compute,
    Conditional,
    Constant,
    Expression,
    Temporary,
    Tuple,
    Untyped,
    any_null,
    constant,
    folded,
    is_null_literal,
    let,
    retyped,
)
from mono_dap.engine.relations import (
    dereferenced,
    is_assignable,
    is_interface,
    is_nullable,
    is_sealed,
    methods_named,
    non_nullable,
    nullable,
    return_type,
    underlying,
)
from mono_dap.engine.types import Method, Type
from mono_dap.engine.values import Null, Primitive, Value
from mono_dap.symbols import ElementType as E


class _Operator(Struct, frozen=True):
    method: Method
    source: Type
    target: Type
    is_lifted: bool


def is_implicit(operand: Expression, target: Type) -> bool:
    if isinstance(operand, Untyped):
        return operand.fits(target)
    if parts := _tuple_parts(operand, target):
        return all(is_implicit(*pair) for pair in parts)
    return _is_standard(operand, target) or _user_defined(operand, target, explicit=False) is not None


def converts(source: Type, target: Type) -> bool:
    """Whether every value of a type converts implicitly."""
    return is_implicit(Temporary(source), target)


def implicitly(operand: Expression, target: Type) -> Expression:
    if isinstance(operand, Untyped):
        return operand.converted(target)
    if _tuple_parts(operand, target):
        return _convert_tuple(operand, target, implicitly)
    if _is_standard(operand, target):
        return _standard(operand, target, None)
    if found := _user_defined(operand, target, explicit=False):
        return _through(found, operand, target, None)
    way_out = " without a cast" if is_castable(operand.type, target) else ""
    raise CompileError(f"Cannot convert {type_name(operand.type)} to {type_name(target)}{way_out}.")


def cast(operand: Expression, target: Type, checked: bool | None) -> Expression:
    """`checked` is None outside `checked` and `unchecked`, where only constants are checked."""
    if isinstance(operand, Untyped):
        return operand.converted(target)
    if _tuple_parts(operand, target):
        return _convert_tuple(operand, target, lambda part, to: cast(part, to, checked))
    if _is_standard(operand, target) or is_castable(operand.type, target):
        return _standard(operand, target, checked)
    if found := _user_defined(operand, target, explicit=True):
        return _through(found, operand, target, checked)
    raise CompileError(f"Cannot convert {type_name(operand.type)} to {type_name(target)}.")


def _tuple_parts(operand: Expression, target: Type) -> list[tuple[Expression, Type]]:
    """Each element with the type that it is to get, if one tuple is converted to another of its size."""
    types = tuples.element_types(non_nullable(target))
    if not types or operand.type is target:
        return []
    parts = operand.operands if isinstance(operand, Tuple) else tuples.elements(operand)
    return list(zip(parts, types, strict=True)) if len(parts) == len(types) else []


def _convert_tuple(
    operand: Expression, target: Type, convert: Callable[[Expression, Type], Expression]
) -> Expression:
    def converted(whole: Expression) -> Expression:
        return retyped(tuples.literal([convert(*pair) for pair in _tuple_parts(whole, target)]), target)

    return converted(operand) if isinstance(operand, Tuple) else let([operand], converted)


def common_type(values: Sequence[Expression], what: str) -> Type:
    types = dict.fromkeys(each.type for each in values if each.type.code != E.VAR)
    fitting = [of for of in types if all(is_implicit(each, of) for each in values)]
    result = next((of for of in fitting if all(converts(other, of) for other in fitting)), None)
    if result is None:
        names = ", ".join(dict.fromkeys(type_name(each.type) for each in values))
        raise CompileError(f"The {what} have no common type ({names}): add a cast.")
    return result


def has_operators(of: Type) -> bool:
    """Whether a type's operators are methods to call. C# has its own for decimal and string."""
    return of.code in (E.CLASS, E.VALUETYPE, E.I, E.U) and of.name != DECIMAL and not of.is_enum


def lifted(
    operands: Sequence[Expression],
    operation: Callable[..., Expression],
    if_null: Callable[..., Expression] | None = None,
) -> Expression:
    """An operation on plain values applied to nullable ones. Unless told otherwise, null gives null."""

    def body(*held: Expression) -> Expression:
        inner = operation(*(retyped(each, non_nullable(each.type)) for each in held))
        otherwise = if_null(*held) if if_null else constant(Null(nullable(inner.type)))
        return Conditional(otherwise.type, any_null(*held), otherwise, inner)

    return let(operands, body)


def value_of_nullable(value: Value) -> Value:
    if isinstance(value, Null):
        raise Thrown("System.InvalidOperationException", "Nullable object must have a value.")
    return value


def is_instance(target: Type, value: Value) -> bool:
    return not isinstance(value, Null) and is_assignable(value.type, non_nullable(target))


def _is_number(of: Type) -> bool:
    return numbers.is_numeric(of) or of.is_enum


def _is_standard(operand: Expression, target: Type) -> bool:
    source, plain = operand.type, non_nullable(target)
    if is_null_literal(operand):
        return not target.is_value_type or is_nullable(target)
    if source.name == DEFAULT or _encompasses(target, source):
        return True
    if not isinstance(operand, Constant) or not numbers.is_numeric(source) or source.code == E.CHAR:
        return False
    number = numbers.number_of(operand.value)
    if plain.is_enum:
        return number == 0
    narrows = source.code == E.I4 or (source.code, plain.code) == (E.I8, E.U8)
    return narrows and plain.code != E.CHAR and number in numbers.RANGES.get(plain.code, ())


def _encompasses(target: Type, source: Type) -> bool:
    if source is target:
        return True
    if not target.is_value_type:
        return is_assignable(non_nullable(source), target)
    if is_nullable(target):
        source, target = non_nullable(source), non_nullable(target)
    return source is target or numbers.widens(source, target)


def is_castable(source: Type, target: Type) -> bool:
    """Whether the language itself has a conversion, implicit or explicit."""
    source, target = non_nullable(source), non_nullable(target)
    if source.code == target.code == E.PTR:
        return True
    if source.is_value_type and target.is_value_type:
        return source is target or (_is_number(source) and _is_number(target))
    if is_assignable(source, target) or is_assignable(target, source):
        return True
    if source.rank and source.rank == target.rank and source.element and target.element:
        elements = (source.element, target.element)
        return not any(each.is_value_type for each in elements) and is_castable(*elements)
    return (is_interface(source) and not is_sealed(target)) or (
        is_interface(target) and not is_sealed(source)
    )


def _standard(operand: Expression, target: Type, checked: bool | None) -> Expression:
    source, plain = operand.type, non_nullable(target)
    if source is target:
        return operand
    if is_null_literal(operand) or source.name == DEFAULT:
        value = unwrapped(default(target))
        return Compute(target, lambda: value, ()) if is_nullable(target) else Constant(target, value)
    if source.code == target.code == E.PTR:
        return Compute(
            target, lambda p: Primitive(target, p.value) if isinstance(p, Primitive) else p, [operand]
        )
    if not (source.is_value_type and target.is_value_type):
        if _encompasses(target, source):
            return retyped(operand, target)
        return Compute(target, partial(downcast, target), (operand,))
    if is_nullable(source):
        if is_nullable(target):
            return lifted([operand], lambda inner: _standard(inner, plain, checked))
        return _standard(Compute(non_nullable(source), value_of_nullable, (operand,)), target, checked)
    if source is not plain:
        checks = isinstance(operand, Constant) if checked is None else checked
        operand = folded(plain, partial(numbers.convert, plain, checks), operand)
    return retyped(operand, target)


def downcast(target: Type, value: Value) -> Value:
    if isinstance(value, Null):
        if target.is_value_type and not is_nullable(target):
            raise null_reference()
        return value
    if is_instance(target, value):
        return value
    if _is_number(target) and underlying(value.type) is underlying(target):
        return numbers.convert(target, False, value)
    names = f"'{type_name(value.type)}' to type '{type_name(target)}'"
    raise Thrown("System.InvalidCastException", f"Unable to cast object of type {names}.")


def _user_defined(operand: Expression, target: Type, *, explicit: bool) -> _Operator | None:
    source = operand.type
    ends = [end for end in (non_nullable(source), non_nullable(target)) if has_operators(end)]
    if not ends or is_interface(source) or is_interface(target):
        return None
    found = []
    for owner in dict.fromkeys(owner for end in ends for owner in end.lineage()):
        for name in ("op_Implicit", "op_Explicit")[: 1 + explicit]:
            for method in methods_named(owner, name):
                takes, gives = dereferenced(method.parameter_type(0)), return_type(method)
                lifts = is_nullable(source) and nullable(takes) is not takes and nullable(target) is target
                if lifts:
                    takes, gives = nullable(takes), nullable(gives)
                goal = non_nullable(target)
                is_related = _encompasses(source, takes) or _encompasses(takes, non_nullable(source))
                if (_is_standard(operand, takes) or (explicit and is_related)) and (
                    _encompasses(target, gives) or (explicit and _encompasses(nullable(gives), goal))
                ):
                    found.append(_Operator(method, takes, gives, lifts))
    sources, targets = [each.source for each in found], [each.target for each in found]
    wider = [each for each in sources if _is_standard(operand, each)]
    narrower = [each for each in targets if _encompasses(target, each)]
    best = (
        source if source in sources else _narrowest(wider) if wider else _widest(sources),
        target if target in targets else _widest(narrower) if narrower else _narrowest(targets),
    )
    chosen = [each for each in found if (each.source, each.target) == best]
    return min(chosen, key=lambda each: each.is_lifted, default=None)


def _narrowest(types: list[Type]) -> Type | None:
    return next((each for each in types if all(_encompasses(other, each) for other in types)), None)


def _widest(types: list[Type]) -> Type | None:
    return next((each for each in types if all(_encompasses(each, other) for other in types)), None)


def _through(found: _Operator, operand: Expression, target: Type, checked: bool | None) -> Expression:
    def call(argument: Expression) -> Expression:
        return Call(return_type(found.method), found.method, None, [argument])

    argument = _standard(operand, found.source, checked)
    return _standard(lifted([argument], call) if found.is_lifted else call(argument), target, checked)
