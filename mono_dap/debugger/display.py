"""Values that are one line of text by themselves, shown the way Visual Studio shows them."""

import datetime
import re
from collections.abc import Callable

from msgspec import Struct, structs

from mono_dap.csharp.data import DECIMAL, decimal_text, integer, ticks_of, unwrapped
from mono_dap.csharp.spelling import enum_names, join_pairs, quoted, real, type_name
from mono_dap.engine.relations import underlying
from mono_dap.engine.values import Array, Composite, Null, Primitive, String, Unavailable, Value
from mono_dap.symbols import ElementType as E

_BITS = {E.I1: 8, E.U1: 8, E.I2: 16, E.U2: 16, E.CHAR: 16, E.I4: 32, E.U4: 32}
_SPECIFIER = re.compile(r",\s*(h|x|d|nq|raw|nse|hidden|results)\s*$")
_TICKS_PER_SECOND = 10_000_000


class Format(Struct, frozen=True):
    hex: bool = False
    unquoted: bool = False
    raw: bool = False
    """No DebuggerDisplay, ToString, proxy or collection view."""

    def split(self, text: str) -> tuple[str, Format]:
        """Takes specifiers such as `,h` off the end of an expression."""
        if not (match := _SPECIFIER.search(text)):
            return text, self
        changes = {
            "h": {"hex": True},
            "x": {"hex": True},
            "d": {"hex": False},
            "nq": {"unquoted": True},
            "raw": {"raw": True},
        }
        return structs.replace(self, **changes.get(match[1], {})).split(text[: match.start()])


def display(value: Value, format: Format) -> str | None:
    """The text of a value, unless that takes further reads or calls."""
    match value := unwrapped(value):
        case Primitive():
            return _primitive(value, format)
        case String():
            text = plain_text(value.prefix) if format.unquoted else quoted(value.prefix)
            return text + ("…" if value.length > len(value.prefix) else "")
        case Null():
            return "null"
        case Array():
            return f"{{{_array_shape(value)}}}"
        case Unavailable():
            return f"<{value.reason}>"
        case Composite() if value.type.name == DECIMAL:
            return decimal_text(value)
        case Composite() if (spell := _STRUCTS.get(value.type.name)) and not format.raw:
            return f"{{{spell(value)}}}"
    return None


def is_scalar(value: Value) -> bool:
    """Whether a value has nothing inside it to open."""
    return isinstance(value, Primitive | String | Null | Unavailable) or value.type.name == DECIMAL


def plain_text(units: str) -> str:
    """A string as it is, but for lone surrogates, which the protocol cannot carry."""
    return join_pairs(units).encode(errors="backslashreplace").decode()


def _primitive(value: Primitive, format: Format) -> str:
    of, number = value.type, value.value
    if isinstance(number, float):
        return real(number, single=of.code == E.R4)
    if of.code == E.BOOLEAN:
        return "true" if number else "false"
    if of.is_enum and (names := enum_names(of, number)):
        return " | ".join(names)
    text = str(number)
    if format.hex or of.code in (E.PTR, E.I, E.U):
        bits = _BITS.get(underlying(of).code, 64)
        text = f"0x{number % (1 << bits):0{bits // 4}x}"
    return text + " " + quoted(chr(number), "'") if of.code == E.CHAR else text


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


def _moment(ticks: int) -> str:
    seconds, fraction = divmod(ticks, _TICKS_PER_SECOND)
    try:
        moment = datetime.datetime.min + datetime.timedelta(seconds=seconds)
    except OverflowError:
        return f"{ticks} ticks"
    return moment.isoformat(" ") + f".{fraction:07}".rstrip("0").rstrip(".")


def _date_time_offset(value: Composite) -> str:
    minutes = integer(value.fields[1])
    local = _moment(ticks_of(value.fields[0]) + minutes * 60 * _TICKS_PER_SECOND)
    return f"{local} {'-' if minutes < 0 else '+'}{abs(minutes) // 60:02}:{abs(minutes) % 60:02}"


def _time_span(value: Composite) -> str:
    ticks = integer(value.fields[0])
    seconds, fraction = divmod(abs(ticks), _TICKS_PER_SECOND)
    days, clock = seconds // 86400, f"{seconds // 3600 % 24:02}:{seconds // 60 % 60:02}:{seconds % 60:02}"
    return "-" * (ticks < 0) + (f"{days}." if days else "") + clock + (f".{fraction:07}" if fraction else "")


def _guid(value: Composite) -> str:
    a, b, c, *rest = map(integer, value.fields)
    tail = bytes(rest).hex()
    return f"{a & 0xFFFFFFFF:08x}-{b & 0xFFFF:04x}-{c & 0xFFFF:04x}-{tail[:4]}-{tail[4:]}"


_STRUCTS: dict[str, Callable[[Composite], str]] = {
    "System.DateTime": lambda value: _moment(ticks_of(value)),
    "System.DateTimeOffset": _date_time_offset,
    "System.Guid": _guid,
    "System.TimeSpan": _time_span,
}
