"""How C# spells types, numbers, characters and strings."""

import math
import re
import struct
from functools import lru_cache

from mono_dap.engine.types import Type
from mono_dap.symbols import ElementType

KEYWORDS = {
    "System.Boolean": "bool",
    "System.Byte": "byte",
    "System.Char": "char",
    "System.Decimal": "decimal",
    "System.Double": "double",
    "System.Int16": "short",
    "System.Int32": "int",
    "System.Int64": "long",
    "System.Object": "object",
    "System.SByte": "sbyte",
    "System.Single": "float",
    "System.String": "string",
    "System.UInt16": "ushort",
    "System.UInt32": "uint",
    "System.UInt64": "ulong",
    "System.Void": "void",
}
ESCAPES = {"\0": "0", "\a": "a", "\b": "b", "\f": "f", "\n": "n", "\r": "r", "\t": "t", "\v": "v"}
_RESERVED = {
    *KEYWORDS.values(),
    *re.findall(
        r"\w+",
        "abstract as base break case catch checked class const continue default delegate do else enum event "
        "explicit extern false finally fixed for foreach goto if implicit in interface internal is lock "
        "namespace new null operator out override params private protected public readonly ref return sealed "
        "sizeof stackalloc static struct switch this throw true try typeof unchecked unsafe using virtual "
        "volatile while",
    ),
}
_NEEDS_A_LOOK = re.compile(r"""[^ -~]|["'\\]""")


@lru_cache(maxsize=4096)
def type_name(of: Type) -> str:
    if keyword := KEYWORDS.get(of.name):
        return keyword
    if of.rank:
        # C# writes the outermost rank first: int[][,] is a vector of matrices.
        ranks = ""
        while of.rank and of.element:
            ranks += f"[{',' * (of.rank - 1)}]"
            of = of.element
        return type_name(of) + ranks
    if of.element:
        return type_name(of.element) + ("*" if of.code == ElementType.PTR else "")
    if of.name == "System.Nullable`1":
        return type_name(of.arguments[0]) + "?"
    arguments = [type_name(argument) for argument in of.arguments]
    parts = []
    for part in of.name.split("+"):
        name, _, arity = part.partition("`")
        count = int(arity) if arity.isdigit() else 0
        parts.append(name + generic_suffix(arguments[:count]))
        del arguments[:count]
    return ".".join(parts)


def identifier(name: str) -> str:
    """A name as an expression has to spell it."""
    return "@" + name if name in _RESERVED else name


def generic_suffix(arguments: list[str]) -> str:
    return f"<{', '.join(arguments)}>" if arguments else ""


def join_pairs(units: str) -> str:
    """UTF-16 units as characters. A lone surrogate stays what it is."""
    return (
        units
        if units.isascii()
        else units.encode("utf-16", "surrogatepass").decode("utf-16", "surrogatepass")
    )


def quoted(units: str, quote: str = '"') -> str:
    """A string or, with an apostrophe for `quote`, a character literal."""

    def escape(match: re.Match[str]) -> str:
        character = match[0]
        if character in ESCAPES or character in (quote, "\\"):
            return "\\" + ESCAPES.get(character, character)
        if character.isprintable():
            return character
        return f"\\u{ord(character):04x}" if character <= "\uffff" else f"\\U{ord(character):08x}"

    return quote + _NEEDS_A_LOOK.sub(escape, join_pairs(units)) + quote


def to_single(number: float) -> float:
    """The nearest 32-bit float."""
    try:
        return float(struct.unpack("<f", struct.pack("<f", number))[0])
    except OverflowError:
        return math.copysign(math.inf, number)


def real(number: float, *, single: bool) -> str:
    """The shortest text that reads back as the same number, in .NET's notation."""
    if not math.isfinite(number):
        return "NaN" if math.isnan(number) else "Infinity" if number > 0 else "-Infinity"
    if single:
        candidates = (float(f"{number:.{digits}e}") for digits in range(9))
        number = next(candidate for candidate in candidates if to_single(candidate) == number)
    text = repr(number).removesuffix(".0")
    if "e" not in text and abs(number) >= (1e9 if single else 1e15):
        digits = text.lstrip("-").replace(".", "").rstrip("0")
        text = f"{number:.{len(digits) - 1}e}"
    return text.upper()


def enum_names(of: Type, number: int) -> list[str]:
    """The member, or the flags, that a number stands for. There are none if any bit has no name."""
    assert of.definition is not None
    members = [(field.constant, field.name) for field in of.definition.fields if field.is_literal]
    if exact := next((name for constant, name in members if constant == number), None):
        return [exact]
    if not any(attribute.name == "System.FlagsAttribute" for attribute in of.definition.attributes):
        return []
    names, rest = [], number % (1 << 64)
    flags = [(constant % (1 << 64), name) for constant, name in members if isinstance(constant, int)]
    for flag, name in sorted(flags, key=lambda flag: -flag[0]):
        if flag and rest & flag == flag:
            names.append(name)
            rest &= ~flag
    return [] if rest else names[::-1]
