"""Values that are made or taken apart on our side: strings, decimals, dates, nullables and constants."""

from collections.abc import AsyncIterator, Awaitable, Callable, Hashable, Iterable
from decimal import Decimal

from mono_dap.engine.relations import is_nullable, underlying
from mono_dap.engine.types import Field, Type
from mono_dap.engine.values import Composite, Null, Object, Primitive, String, Unavailable, Value, split_pairs
from mono_dap.symbols import Attribute, ElementType

DECIMAL = "System.Decimal"
_WORD = 0xFFFFFFFF


class Made(Object, frozen=True):
    """A value that exists only on our side. Its `handle` and `type_handle` are 0."""

    items: tuple[Value, ...] | None
    """A sequence's elements. A dictionary's are KeyValuePairs."""
    members: tuple[tuple[str, Value], ...] = ()
    """Named parts: an anonymous object's members, or a grouping's Key."""


class Lazy(Made, frozen=True):
    """A sequence that is worked out anew each time it is enumerated. No result holds one."""

    open: Callable[[], AsyncIterator[Value]] | None = None


class Keyed(Made, frozen=True):
    """A dictionary, set or lookup. `index` has its items by what `comparer` makes of their keys."""

    comparer: Value | None = None
    index: dict[Hashable, Value] = {}


class Closure(Made, frozen=True):
    """A lambda with what it has captured. No result holds one."""

    run: Callable[..., Awaitable[Value]] | None = None


def string(beside: Type, units: str) -> String:
    return String(beside.system.primitive(ElementType.STRING), 0, 0, len(units), units)


def integer(value: Value) -> int:
    assert isinstance(value, Primitive), value
    return int(value.value)


def default(of: Type) -> Value:
    if not of.is_value_type:
        return Null(of)
    if of.code == ElementType.VALUETYPE and not of.is_enum:
        return Composite(of, tuple(default(field.type) for field in of.instance_fields))
    if of.code in (ElementType.R4, ElementType.R8):
        return Primitive(of, 0.0)
    return Primitive(of, False if of.code == ElementType.BOOLEAN else 0)


def from_constant(of: Type, raw: object) -> Value:
    """The value of a constant as metadata or symbols hold it."""
    if raw is None:
        return default(of)
    if isinstance(raw, str):
        is_char = underlying(of).code == ElementType.CHAR
        return Primitive(of, ord(raw)) if is_char else string(of, split_pairs(raw))
    if isinstance(raw, Decimal):
        return from_decimal(of, raw)
    if isinstance(raw, int | float):
        if of.name == "System.DateTime":
            return Composite(of, (Primitive(of.instance_fields[0].type, raw),))
        if of.is_value_type:
            return Primitive(of, raw)
    return Unavailable(of, "The type of this constant is not known.")


def constant_of(field: Field) -> Value | None:
    """The value of a `const`. A decimal one is also a static field, zero until its type is set up."""
    definition = field.definition
    if definition.is_literal:
        return from_constant(field.type, definition.constant)
    number = decimal_constant(definition.attributes) if definition.is_static else None
    return None if number is None else from_constant(field.type, number)


def decimal_constant(attributes: Iterable[Attribute]) -> Decimal | None:
    """Metadata has no decimal constants, so compilers write them as an attribute."""
    for attribute in attributes:
        if attribute.name == "System.Runtime.CompilerServices.DecimalConstantAttribute":
            scale, sign, high, middle, low = attribute.arguments
            return _decimal(bool(sign), high, middle, low, scale)
    return None


def _decimal(negative: bool, high: int, middle: int, low: int, scale: int) -> Decimal:
    digits = (high & _WORD) << 64 | (middle & _WORD) << 32 | low & _WORD
    return Decimal(f"{'-' * negative}{digits}E-{scale}")


def to_decimal(value: Composite) -> Decimal:
    fields = zip(value.type.instance_fields, value.fields, strict=True)
    words = {field.name: integer(each) for field, each in fields}
    return _decimal(words["flags"] < 0, words["hi"], words["mid"], words["lo"], words["flags"] >> 16 & 0xFF)


def decimal_text(value: Composite) -> str:
    number = to_decimal(value)
    return f"{number if number else number.copy_abs():f}"


def from_decimal(of: Type, number: Decimal) -> Composite:
    """A System.Decimal from a number that fits one."""
    sign, digits, exponent = number.as_tuple()
    whole = int("".join(map(str, digits)))
    words = {"flags": sign << 31 | -int(exponent) << 16, "hi": whole >> 64, "mid": whole >> 32, "lo": whole}
    numbers = {name: ((word & _WORD) ^ 1 << 31) - (1 << 31) for name, word in words.items()}
    # Mono's decimal has a fifth field, which overlays `lo` and `mid`.
    overlay = whole & (1 << 64) - 1
    return Composite(of, tuple(Primitive(f.type, numbers.get(f.name, overlay)) for f in of.instance_fields))


def ticks_of(date_time: Value) -> int:
    assert isinstance(date_time, Composite)
    return integer(date_time.fields[0]) & (1 << 62) - 1  # The top bits hold its kind.


def unwrapped(value: Value) -> Value:
    """A Nullable's value or null. Any other value is itself."""
    if not (isinstance(value, Composite) and is_nullable(value.type)):
        return value
    first, second = value.fields
    inner, has_value = (first, second) if value.type.instance_fields[0].name == "value" else (second, first)
    return inner if integer(has_value) else Null(value.type)


def wrapped(value: Value, declared: Type) -> Value:
    """A value as a variable of a type holds it."""
    if not is_nullable(declared):
        return Null(declared) if isinstance(value, Null) else value
    if isinstance(value, Null):
        return default(declared)
    fields = declared.instance_fields
    return Composite(declared, tuple(value if f.name == "value" else Primitive(f.type, True) for f in fields))
