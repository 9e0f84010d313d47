import pytest
from hypothesis import given
from hypothesis import strategies as st

from mono_dap.csharp.spelling import quoted, real, to_single
from mono_dap.engine.values import split_pairs, units_to_text


@given(st.floats(allow_nan=False), st.floats(width=32, allow_nan=False))
def test_reals_round_trip(double, single):
    assert float(real(double, single=False)) == double
    assert to_single(float(real(single, single=True))) == single


@pytest.mark.parametrize(
    ("number", "text"), [(1e15, "1E+15"), (1e14, "100000000000000"), (0.0001, "0.0001"), (1e-5, "1E-05")]
)
def test_reals_use_dotnet_notation(number, text):
    assert real(number, single=False) == text


@given(st.lists(st.integers(0, 0xFFFF)))
def test_any_string_is_quoted_as_printable_text(units):
    text = units_to_text(b"".join(unit.to_bytes(2) for unit in units), "be")
    assert list(map(ord, text)) == units
    assert quoted(text).isprintable()


def test_a_surrogate_pair_is_shown_as_its_character():
    assert quoted(split_pairs("😀\0'")) == '"😀\\0\'"'
