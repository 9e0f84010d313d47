import contextlib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mono_dap.debugger.functions import FunctionName
from mono_dap.debugger.triggers import parse_hit_condition, parse_log_message
from mono_dap.engine.errors import DebugError

EXPRESSIONS = ["a", "a[1].b", '"}"', "'{'", "new[] { 1 }", '$"{a}"']
identifiers = st.from_regex(r"[A-Z][a-z]{0,5}", fullmatch=True)


@given(st.lists(st.tuples(st.text("ab {}\n"), st.sampled_from(EXPRESSIONS))), st.text("ab{}"))
def test_log_messages_come_apart_as_they_were_put_together(pairs, last):
    def escaped(text):
        return text.replace("{", "\\{").replace("}", "\\}")

    message = "".join(f"{escaped(text)}{{{expression}}}" for text, expression in pairs) + escaped(last)
    assert parse_log_message(message) == [part for pair in pairs for part in pair] + [last]


@given(st.sampled_from(["", "==", ">", ">=", "<", "<=", "%"]), st.integers(1, 9), st.integers(1, 30))
def test_hit_conditions_mean_what_they_say(sign, number, hits):
    expected = hits % number == 0 if sign == "%" else eval(f"{hits} {sign or '=='} {number}")
    assert parse_hit_condition(f" {sign} {number}")(hits) == expected


@given(st.lists(identifiers, min_size=1, max_size=4), st.sampled_from(["", "<T>", "<K, List<V>>", "`1"]))
def test_function_names_lose_their_type_arguments(path, arguments):
    text = ".".join(part + arguments for part in path) + "(ref System.Int32 a, Map<int, string>[] b)"
    assert FunctionName.parse(text) == FunctionName(None, tuple(path), ("Int32", "Map<int,string>[]"))


@pytest.mark.parametrize("parse", [parse_log_message, parse_hit_condition, FunctionName.parse])
@given(text=st.text("a1%<>=(){}\\\"'!., \n"))
def test_any_text_gives_a_result_or_our_error(parse, text):
    with contextlib.suppress(DebugError):
        assert parse(text) is not None
