"""Properties of the parser and of literals."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mono_dap.csharp.errors import CompileError
from mono_dap.csharp.literals import literal
from mono_dap.csharp.syntax import MAX_DEPTH, MAX_LENGTH, parse
from mono_dap.engine.types import Type, TypeSystem
from mono_dap.engine.values import split_pairs
from mono_dap.symbols import ElementType as E
from tests.support.generating import Generator

PIECES = [
    "a",
    "1",
    "(",
    ")",
    "[",
    "]",
    "{",
    "}",
    '"',
    "'",
    "$",
    "@",
    "\\",
    "?",
    ":",
    ".",
    "=>",
    ";",
    "é",
    " is ",
]


class Primitives(TypeSystem):
    """Literals need no runtime, only a type for each code."""

    def primitive(self, code):
        return Type(self, code, code.name)


def value_of(text):
    return literal(parse(text), Primitives().primitive(E.OBJECT))


@given(st.text() | st.lists(st.sampled_from(PIECES)).map("".join))
def test_any_text_parses_to_a_part_of_itself_or_is_refused_in_one_line(text):
    try:
        assert parse(text).text in text
    except CompileError as error:
        assert "\n" not in str(error)


@given(st.integers())
def test_generated_expressions_parse_whole(seed):
    text = Generator(seed).expression()
    assert parse(text).text == text


@pytest.mark.parametrize("text", ["1" * (MAX_LENGTH + 1), "(" * MAX_DEPTH * 2 + "1" + ")" * MAX_DEPTH * 2])
def test_the_limits(text):
    with pytest.raises(CompileError, match="The expression is"):
        parse(text)


@given(st.integers(0, 2**64 - 1), st.sampled_from(["{}", "{:_}", "{:#x}", "{:#_b}"]))
def test_an_integer_has_the_first_type_that_holds_it(number, form):
    value = value_of(form.format(number))
    limits = {E.I4: 2**31, E.U4: 2**32, E.I8: 2**63, E.U8: 2**64}
    assert (value.value, value.type.code) == (number, next(c for c, end in limits.items() if number < end))


@given(st.floats(min_value=0, allow_infinity=False))
def test_doubles_survive(number):
    assert value_of(repr(abs(number))).value == number


@given(st.text())
def test_strings_survive_escaping(text):
    units = split_pairs(text)
    assert value_of('"' + "".join(f"\\u{ord(unit):04x}" for unit in units) + '"').prefix == units


@given(st.text(st.sampled_from('a"\\{ é\n😀')))
def test_verbatim_strings_survive(text):
    assert value_of('@"' + text.replace('"', '""') + '"').prefix == split_pairs(text)
