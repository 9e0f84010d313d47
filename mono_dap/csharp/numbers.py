"""Arithmetic and numeric conversions as the runtime does them."""

import decimal
import math
import operator
from collections.abc import Callable
from decimal import Decimal
from typing import Any

from mono_dap.csharp.data import DECIMAL, from_decimal, to_decimal
from mono_dap.csharp.errors import division_by_zero, overflow
from mono_dap.csharp.spelling import to_single
from mono_dap.engine.relations import underlying
from mono_dap.engine.types import Type
from mono_dap.engine.values import Composite, Primitive, Value
from mono_dap.symbols import ElementType as E

Number = int | float | Decimal

RANGES = {
    E.CHAR: range(1 << 16),
    E.I1: range(-(1 << 7), 1 << 7),
    E.U1: range(1 << 8),
    E.I2: range(-(1 << 15), 1 << 15),
    E.U2: range(1 << 16),
    E.I4: range(-(1 << 31), 1 << 31),
    E.U4: range(1 << 32),
    E.I8: range(-(1 << 63), 1 << 63),
    E.U8: range(1 << 64),
}
REALS = (E.R4, E.R8)
COMPARISONS: dict[str, Callable[[Any, Any], bool]] = {
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
_PLAIN: dict[str, Callable[[Any, Any], Any]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "&": operator.and_,
    "|": operator.or_,
    "^": operator.xor,
}
_EXACT = decimal.Context(prec=120)
_DECIMAL = {"+": _EXACT.add, "-": _EXACT.subtract, "*": _EXACT.multiply, "%": _EXACT.remainder}
_MAX_SCALE = 28


def is_numeric(of: Type) -> bool:
    return of.code in RANGES or of.code in REALS or of.name == DECIMAL


def widens(source: Type, target: Type) -> bool:
    """Whether there is an implicit numeric conversion between two different types."""
    if source.code not in RANGES:
        return source.code == E.R4 and target.code == E.R8
    if target.code not in RANGES:
        return is_numeric(target)
    ours, theirs = RANGES[source.code], RANGES[target.code]
    return target.code != E.CHAR and theirs.start <= ours.start and ours.stop <= theirs.stop


def number_of(value: Value) -> Number:
    if isinstance(value, Primitive):
        return value.value
    assert isinstance(value, Composite), value
    return to_decimal(value)


def make(of: Type, number: Number, checked: bool = False) -> Value:
    """The value of a type that an exact result becomes."""
    if isinstance(number, Decimal):
        return from_decimal(of, _fit(number))
    if isinstance(number, float):
        return Primitive(of, to_single(number) if of.code == E.R4 else number)
    if of.code == E.BOOLEAN:
        return Primitive(of, bool(number))
    limits = RANGES[underlying(of).code]
    if not limits.start <= number < limits.stop:
        if checked:
            raise overflow()
        number = (number - limits.start) % (limits.stop - limits.start) + limits.start
    return Primitive(of, number)


def convert(to: Type, checked: bool, value: Value) -> Value:
    """A cast between numeric or enum types."""
    number = number_of(value)
    if to.name == DECIMAL:
        if not isinstance(number, float):
            return make(to, Decimal(number))
        if not math.isfinite(number):
            raise overflow()
        rounded = _fit(Decimal(f"{number:.{7 if value.type.code == E.R4 else 15}g}"))
        return make(to, rounded.normalize(_EXACT) if rounded else Decimal(0))
    if to.code in REALS:
        return make(to, _to_real(number, to.code == E.R4 and value.type.code == E.I8))
    if isinstance(number, float) and not checked:
        return make(to, _truncate(number, underlying(to).code))
    if isinstance(number, float) and not math.isfinite(number):
        raise overflow()
    return make(to, int(number), checked or isinstance(number, Decimal))


def _to_real(number: Number, rounds_once: bool) -> float:
    if isinstance(number, Decimal):
        scale = -int(number.as_tuple().exponent)
        high, low = divmod(abs(int(number.scaleb(scale, _EXACT))), 1 << 64)
        return math.copysign((float(low) + high * 2.0**64) / float(10**scale), number)
    if rounds_once and isinstance(number, int) and abs(number) >> 53 and number & 0x7FF:
        # A sticky bit keeps the rounding to a double from changing the rounding to a float.
        number = number & ~0x7FF | 0x800
    return float(number)


def _truncate(number: float, code: E) -> int:
    """C# leaves a result that is out of range open. This is what Mono's x86-64 code gives."""
    if code == E.U8 and number >= 2.0**63:
        return int(number) if number < 2.0**64 else 0
    limits = RANGES[E.I8 if code in (E.U4, E.I8, E.U8) else E.I4]
    return int(number) if math.isfinite(number) and int(number) in limits else limits.start


def _fit(number: Decimal) -> Decimal:
    """The nearest number of at most 96 bits and 28 decimal places."""
    if number.adjusted() <= _MAX_SCALE or not number:
        for scale in range(min(max(-int(number.as_tuple().exponent), 0), _MAX_SCALE), -1, -1):
            digits = number.scaleb(scale, _EXACT).quantize(1, context=_EXACT)
            if digits.copy_abs() < 1 << 96:
                return digits.scaleb(-scale, _EXACT)
    raise overflow()


def unary(symbol: str, result: Type, checked: bool, operand: Value) -> Value:
    number = number_of(operand)
    if symbol == "-":
        return make(result, number.copy_negate() if isinstance(number, Decimal) else -number, checked)
    if symbol == "+":
        return operand
    return make(result, not number if symbol == "!" else ~int(number))


def binary(symbol: str, result: Type, checked: bool, left: Value, right: Value) -> Value:
    """An operator on operands that have been promoted."""
    a, b = number_of(left), number_of(right)
    if compare := COMPARISONS.get(symbol):
        return Primitive(result, compare(a, b))
    if isinstance(a, Decimal):
        return make(result, _on_decimals(symbol, a, Decimal(b)))
    if plain := _PLAIN.get(symbol):
        return make(result, plain(a, b), checked)
    if isinstance(a, float):
        return make(result, _divide_reals(symbol, a, float(b)))
    b = int(b)
    if symbol in "/%":
        if not b:
            raise division_by_zero()
        quotient = abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)
        # The least integer over -1 overflows even when unchecked, and for the remainder too.
        fitted = make(result, quotient, checked=True)
        return fitted if symbol == "/" else make(result, a - quotient * b)
    bits = 64 if result.code in (E.I8, E.U8) else 32
    b %= bits
    return make(result, a << b if symbol == "<<" else a >> b if symbol == ">>" else a % (1 << bits) >> b)


def _divide_reals(symbol: str, a: float, b: float) -> float:
    if symbol == "%":
        return math.fmod(a, b) if b and not math.isinf(a) else math.nan
    return a / b if b else a * math.copysign(math.inf, b)


def _on_decimals(symbol: str, a: Decimal, b: Decimal) -> Decimal:
    if symbol in "/%" and not b:
        raise division_by_zero()
    if symbol == "%" and a.copy_abs() < b.copy_abs():
        return a
    if symbol != "/":
        return _DECIMAL[symbol](a, b)
    exact = _EXACT.divide(a, b)
    fitted = _fit(exact)
    return fitted if fitted == exact else fitted.normalize(_EXACT)
