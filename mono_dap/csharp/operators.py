"""Binds operators: the user's own first, then those of the language, each also lifted."""

from collections.abc import Iterator, Sequence
from functools import partial, reduce

from mono_dap.csharp import numbers, strings, tuples
from mono_dap.csharp.conversions import (
    common_type,
    has_operators,
    implicitly,
    is_castable,
    is_implicit,
    lifted,
)
from mono_dap.csharp.data import integer, string
from mono_dap.csharp.errors import CompileError
from mono_dap.csharp.overloads import Candidate, best, listed
from mono_dap.csharp.tree import (
    Call,
    Compute,
    Conditional,
    Constant,
    Expression,
    Perform,
    Untyped,
    all_constant,
    any_null,
    boolean,
    constant,
    folded,
    is_null_literal,
    let,
    retyped,
    test,
)
from mono_dap.engine.relations import (
    dereferenced,
    is_nullable,
    methods_named,
    non_nullable,
    nullable,
    parameter_types,
    return_type,
    underlying,
)
from mono_dap.engine.types import Method, Type
from mono_dap.engine.values import Null, String, Value
from mono_dap.symbols import ElementType as E

_UNARY = {"+": "UnaryPlus", "-": "UnaryNegation", "!": "LogicalNot", "~": "OnesComplement"}
_BINARY = {
    "+": "Addition",
    "-": "Subtraction",
    "*": "Multiply",
    "/": "Division",
    "%": "Modulus",
    "&": "BitwiseAnd",
    "|": "BitwiseOr",
    "^": "ExclusiveOr",
    "<<": "LeftShift",
    ">>": "RightShift",
    ">>>": "UnsignedRightShift",
    "==": "Equality",
    "!=": "Inequality",
    "<": "LessThan",
    "<=": "LessThanOrEqual",
    ">": "GreaterThan",
    ">=": "GreaterThanOrEqual",
}
_EQUALITY, _BITWISE, _SHIFTS = ("==", "!="), ("&", "|", "^"), ("<<", ">>", ">>>")


class _Operator(Candidate, frozen=True):
    result: Type
    method: Method | None = None
    is_lifted: bool = False


def is_unary(symbol: str) -> bool:
    return symbol in _UNARY


def operate(symbol: str, operands: Sequence[Expression], checked: bool | None) -> Expression:
    """A unary or binary operator that evaluates all its operands."""
    if symbol in _EQUALITY and all(map(is_null_literal, operands)):
        return constant(boolean(operands[0].type, symbol == "=="))
    if symbol in _EQUALITY and 0 < len(tuples.elements(operands[0])) == len(tuples.elements(operands[1])):
        return let(operands, partial(_compare_tuples, symbol))
    if symbol == "-" and len(operands) == 2:
        operands = _settle_zero(*operands)
    chosen = _choose(symbol, operands)
    if chosen is None:
        if symbol in _EQUALITY and (comparison := _identity(symbol, *operands)):
            return comparison
        raise _inapplicable(symbol, operands)
    converted = list(map(implicitly, operands, chosen.takes, strict=False))
    apply = partial(_apply, symbol, chosen, checked)
    if not chosen.is_lifted:
        return apply(*converted)
    if symbol in _EQUALITY:
        return lifted(converted, apply, partial(test, partial(_nulls_agree, symbol)))
    if symbol in numbers.COMPARISONS:
        return lifted(converted, apply, lambda *_: constant(boolean(chosen.result, False)))
    if symbol in ("&", "|") and chosen.result.code == E.BOOLEAN and chosen.method is None:
        result = nullable(chosen.result)
        return lifted(converted, apply, lambda *held: Compute(result, partial(_decisive, symbol), held))
    return lifted(converted, apply)


def _settle_zero(left: Expression, right: Expression) -> Sequence[Expression]:
    """A zero beside an enum fits two subtractions. It is a member, unless it is an exact offset."""
    first, second = non_nullable(left.type), non_nullable(right.type)
    if second.is_enum and numbers.is_numeric(first) and is_implicit(left, second):
        return implicitly(left, second), right
    if first.is_enum and numbers.is_numeric(second) and is_implicit(right, first):
        is_offset = second is underlying(first)
        return left, Compute(second, lambda zero: zero, [right]) if is_offset else implicitly(right, first)
    return left, right


def _compare_tuples(symbol: str, left: Expression, right: Expression) -> Expression:
    pairs = zip(tuples.elements(left), tuples.elements(right), strict=True)
    tests = [operate(symbol, pair, None) for pair in pairs]
    return reduce(partial(logical, "&&" if symbol == "==" else "||"), tests)


def _inapplicable(symbol: str, operands: Sequence[Expression]) -> CompileError:
    return CompileError(f"The operator {symbol} cannot be applied to ({listed(operands)}).")


def _nulls_agree(symbol: str, left: Value, right: Value) -> bool:
    return (isinstance(left, Null) == isinstance(right, Null)) == (symbol == "==")


def _decisive(symbol: str, left: Value, right: Value) -> Value:
    """Three-valued logic when an operand is null: false decides `&`, and true decides `|`."""
    null, other = (left, right) if isinstance(left, Null) else (right, left)
    return other if not isinstance(other, Null) and bool(integer(other)) == (symbol == "|") else null


def _choose(symbol: str, operands: Sequence[Expression]) -> _Operator | None:
    lifts = any(
        is_nullable(each.type) or is_null_literal(each) or isinstance(each, Untyped) for each in operands
    )
    for source in (_user_defined, _predefined):
        candidates = list(source(symbol, [non_nullable(each.type) for each in operands]))
        if lifts:
            candidates += [
                _Operator(tuple(map(nullable, each.takes)), (1,), each.result, each.method, is_lifted=True)
                for each in candidates
                if all(nullable(of) is not of for of in (*each.takes, each.result))
            ]
        exact = tuple(each.type for each in operands)
        found = next((each for each in candidates if each.takes == exact), None)
        found = found or best(candidates, operands, f"The operator {symbol}")
        if found:
            return found
    return None


def _user_defined(symbol: str, types: Sequence[Type]) -> Iterator[_Operator]:
    name = "op_" + (_UNARY if len(types) == 1 else _BINARY)[symbol]
    for owner in dict.fromkeys(owner for each in types if has_operators(each) for owner in each.lineage()):
        for method in methods_named(owner, name):
            takes = tuple(map(dereferenced, parameter_types(method)))
            yield _Operator(takes, (0,), return_type(method), method)


def _predefined(symbol: str, types: Sequence[Type]) -> Iterator[_Operator]:
    system, count = types[0].system, len(types)
    truth, text, anything = map(system.primitive, (E.BOOLEAN, E.STRING, E.OBJECT))
    integers = [system.primitive(code) for code in (E.I4, E.U4, E.I8, E.U8)]
    reals = [system.primitive(E.R4), system.primitive(E.R8), system.core("System", "Decimal")]
    enums = list(dict.fromkeys(each for each in types if each.is_enum))
    if symbol in _SHIFTS:
        yield from (_Operator((each, integers[0]), (0,), each) for each in integers)
        return
    if symbol in numbers.COMPARISONS:
        compared = integers + reals + enums + ([truth, text] if symbol in _EQUALITY else [])
        yield from (_Operator((each, each), (0,), truth) for each in compared)
        return
    if symbol == "!":
        closed = [truth]
    elif symbol == "~" or symbol in _BITWISE:
        closed = integers + enums + [truth] * (count == 2)
    elif symbol == "-" and count == 1:
        closed = [] if types[0].code == E.U8 else integers[::2] + reals
    else:
        closed = integers + reals
    yield from (_Operator((each,) * count, (0,), each) for each in closed)
    if count == 2 and symbol in ("+", "-"):
        for each in enums:
            number = underlying(each)
            yield _Operator((each, number), (0,), each)
            yield _Operator((number, each), (0,), each)
            if symbol == "-":
                yield _Operator((each, each), (0,), number)
        if symbol == "+":
            yield from (
                _Operator(pair, (0,), text) for pair in ((text, text), (text, anything), (anything, text))
            )


def _apply(symbol: str, chosen: _Operator, checked: bool | None, *operands: Expression) -> Expression:
    result = chosen.result
    if chosen.method:
        return Call(result, chosen.method, None, operands)
    if any(each.code == E.STRING for each in chosen.takes):
        if all_constant(operands):
            return folded(result, partial(_on_constant_strings, symbol, result), *operands)
        function = strings.concatenate if symbol == "+" else partial(strings.compare, symbol == "==")
        return Perform(result, function, operands)
    checks = all_constant(operands) if checked is None else checked
    compute = numbers.unary if len(operands) == 1 else numbers.binary
    return folded(result, partial(compute, symbol, result, checks), *operands)


def _on_constant_strings(symbol: str, result: Type, *values: Value) -> Value:
    left, right = (value.prefix if isinstance(value, String) else None for value in values)
    if symbol == "+":
        return string(result, (left or "") + (right or ""))
    return boolean(result, (left == right) == (symbol == "=="))


def _identity(symbol: str, left: Expression, right: Expression) -> Expression | None:
    """Comparison with null, or of two references."""
    if is_null_literal(left) or is_null_literal(right):
        if all(nullable(each.type) is each.type for each in (left, right)):
            return test(partial(_nulls_agree, symbol), left, right)
        return None
    if left.type.is_value_type or right.type.is_value_type or not is_castable(left.type, right.type):
        return None
    operands = [
        Perform(each.type, strings.interned, [each]) if isinstance(each, Constant) else each
        for each in (left, right)
    ]
    return Perform(boolean(left.type, True).type, partial(strings.same_object, symbol == "=="), operands)


def as_condition(operand: Expression) -> Expression:
    truth = operand.type.system.primitive(E.BOOLEAN)
    if not is_implicit(operand, truth) and (decided := _truth_operator("op_True", operand)):
        return decided
    return implicitly(operand, truth)


def _truth_operator(name: str, operand: Expression) -> Expression | None:
    methods = (method for owner in operand.type.lineage() for method in methods_named(owner, name))
    return next((Call(return_type(method), method, None, [operand]) for method in methods), None)


def logical(symbol: str, left: Expression, right: Expression) -> Expression:
    """`&&` and `||`."""
    chosen = _choose(symbol[0], (left, right))
    if chosen is None or chosen.is_lifted or not (chosen.method or chosen.result.code == E.BOOLEAN):
        raise _inapplicable(symbol, (left, right))
    first, second = map(implicitly, (left, right), chosen.takes, strict=False)
    if (method := chosen.method) is None:
        decided = constant(boolean(first.type, symbol == "||"))
        return conditional(first, *((decided, second) if symbol == "||" else (second, decided)))

    def body(held: Expression) -> Expression:
        is_decided = _truth_operator("op_True" if symbol == "||" else "op_False", held)
        if is_decided is None:
            raise _inapplicable(symbol, (left, right))
        return Conditional(held.type, is_decided, held, Call(held.type, method, None, [held, second]))

    return let([first], body)


def conditional(condition: Expression, then: Expression, otherwise: Expression) -> Expression:
    """`?:`."""
    condition = as_condition(condition)
    try:
        result = common_type((then, otherwise), "branches of ?:")
    except CompileError:
        name = f"?: with no common type ({listed((then, otherwise))})"
        return _Undecided(condition.type.system.unknown(name), condition, then, otherwise)
    return _branches(condition, then, otherwise, result)


class _Undecided(Untyped):
    """A `?:` whose branches agree only on the type that it is converted to."""

    condition: Expression
    then: Expression
    otherwise: Expression

    def converted(self, target: Type) -> Expression:
        return _branches(self.condition, self.then, self.otherwise, target)


def _branches(condition: Expression, then: Expression, otherwise: Expression, result: Type) -> Expression:
    then, otherwise = implicitly(then, result), implicitly(otherwise, result)
    if isinstance(condition, Constant) and all_constant((then, otherwise)):
        return then if integer(condition.value) else otherwise
    return Conditional(result, condition, then, otherwise)


def coalesce(left: Expression, right: Expression) -> Expression:
    """`??`."""
    plain = non_nullable(left.type)
    options = [of for of in (plain, left.type) if not is_null_literal(left) and is_implicit(right, of)]
    if is_implicit(retyped(left, plain), right.type):
        options.append(right.type)
    if not options or nullable(left.type) is not left.type:
        raise _inapplicable("??", (left, right))
    result = options[0]

    def body(held: Expression) -> Expression:
        present = implicitly(retyped(held, plain), result)
        return Conditional(result, any_null(held), implicitly(right, result), present)

    return let([left], body)
