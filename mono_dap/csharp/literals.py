"""The values of literals."""

import math
import re
from decimal import Decimal

from mono_dap.csharp import numbers
from mono_dap.csharp.data import string
from mono_dap.csharp.errors import CompileError, Thrown
from mono_dap.csharp.spelling import ESCAPES
from mono_dap.csharp.syntax import Syntax
from mono_dap.csharp.tree import NULL, boolean
from mono_dap.engine.types import Type
from mono_dap.engine.values import Null, Primitive, Value, split_pairs
from mono_dap.symbols import ElementType as E

_INTEGER_TYPES = {"": (E.I4, E.U4, E.I8, E.U8), "u": (E.U4, E.U8), "l": (E.I8, E.U8)}
_ESCAPE = re.compile(r"\\(u[0-9a-fA-F]{4}|U00(?:0[0-9a-fA-F]|10)[0-9a-fA-F]{4}|x[0-9a-fA-F]{1,4}|.)", re.S)
_UNESCAPED = {letter: character for character, letter in ESCAPES.items()}
_UNESCAPED |= {"e": "\x1b", "\\": "\\", "'": "'", '"': '"'}


def literal(syntax: Syntax, beside: Type) -> Value:
    text = syntax.text
    match syntax.kind:
        case "null_literal":
            return Null(beside.system.unknown(NULL))
        case "boolean_literal":
            return boolean(beside, text == "true")
        case "integer_literal":
            return _integer(syntax, beside)
        case "real_literal":
            return _real(syntax, beside)
        case "character_literal":
            units = split_pairs(unescape(text[1:-1]))
            if len(units) != 1:
                raise CompileError(f"{syntax.brief} is not one character: write a string in double quotes.")
            return Primitive(beside.system.primitive(E.CHAR), ord(units))
    if not text.endswith('"'):
        raise CompileError("UTF-8 string literals are not supported: leave out the u8.")
    if syntax.kind == "verbatim_string_literal":
        text = text[2:-1].replace('""', '"')
    else:
        text = _raw(text) if syntax.kind == "raw_string_literal" else unescape(text[1:-1])
    return string(beside, split_pairs(text))


def _integer(syntax: Syntax, beside: Type) -> Value:
    text = syntax.text.lower().replace("_", "")
    digits = text.rstrip("ul")
    base = {"0x": 16, "0b": 2}.get(digits[:2], 10)
    # Python refuses to read thousands of digits.
    number = int(digits, base) if len(digits) < 100 else 1 << 64
    for code in _INTEGER_TYPES.get(text[len(digits) :], (E.U8,)):
        if number in numbers.RANGES[code]:
            return Primitive(beside.system.primitive(code), number)
    raise _too_large(syntax)


def _real(syntax: Syntax, beside: Type) -> Value:
    text = syntax.text.lower().replace("_", "")
    if text.endswith("m"):
        try:
            return numbers.make(beside.system.core("System", "Decimal"), Decimal(text[:-1]))
        except Thrown, ArithmeticError:
            raise _too_large(syntax) from None
    of = beside.system.primitive(E.R4 if text.endswith("f") else E.R8)
    value = numbers.make(of, float(text.rstrip("fd")))
    if math.isinf(numbers.number_of(value)):
        raise _too_large(syntax)
    return value


def _too_large(syntax: Syntax) -> CompileError:
    return CompileError(f"The number {syntax.brief} is too large for its type.")


def unescape(text: str) -> str:
    def character(match: re.Match[str]) -> str:
        if len(match[1]) > 1:
            return chr(int(match[1][1:], 16))
        if match[1] not in _UNESCAPED:
            raise CompileError(f"{match[0].strip()} is not an escape sequence: write \\\\ for a backslash.")
        return _UNESCAPED[match[1]]

    return _ESCAPE.sub(character, text)


def _raw(text: str) -> str:
    lines = text.strip('"').split("\n")
    if len(lines) == 1:
        return lines[0]
    return "\n".join(line.removeprefix(lines[-1]) for line in lines[1:-1]).removesuffix("\r")
