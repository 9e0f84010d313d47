"""A value as one line of text, the way Visual Studio shows it."""

from mono_dap.csharp.data import DECIMAL, decimal_text, unwrapped
from mono_dap.csharp.spelling import enum_names, quoted, real, type_name
from mono_dap.engine.values import Array, Composite, Null, Primitive, String, Unavailable, Value
from mono_dap.symbols import ElementType


def display(value: Value) -> str:
    match value := unwrapped(value):
        case Composite() if value.type.name == DECIMAL:
            return decimal_text(value)
        case Primitive():
            return _primitive(value)
        case String():
            return quoted(value.prefix) + ("…" if value.length > len(value.prefix) else "")
        case Null():
            return "null"
        case Array():
            return f"{{{_array_shape(value)}}}"
        case Unavailable():
            return f"<{value.reason}>"
    return f"{{{type_name(value.type)}}}"


def _primitive(value: Primitive) -> str:
    code, number = value.type.code, value.value
    if isinstance(number, float):
        return real(number, single=code == ElementType.R4)
    if value.type.is_enum:
        return " | ".join(enum_names(value.type, number)) or str(number)
    if code == ElementType.BOOLEAN:
        return "true" if number else "false"
    if code == ElementType.CHAR:
        return f"{number} " + quoted(chr(number), "'")
    if code in (ElementType.PTR, ElementType.I, ElementType.U):
        return f"0x{number % (1 << 64):016x}"
    return str(number)


def _array_shape(array: Array) -> str:
    bounds = ", ".join(
        f"{lower}..{lower + length - 1}" if lower else str(length)
        for length, lower in zip(array.lengths, array.lower_bounds, strict=True)
    )
    assert array.type.element is not None
    innermost = array.type
    while innermost.rank and innermost.element:
        innermost = innermost.element
    stem = type_name(innermost)
    return f"{stem}[{bounds}]{type_name(array.type.element).removeprefix(stem)}"
