"""Marker comments."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mono_dap.harness import HarnessError, line_of, markers

names = st.text("abc-_1", min_size=1, max_size=6)
code = st.sampled_from(["", "int @class = 1;", 'Say("é@home"); ', "// write to a@b", "\f"])


@given(
    lines=st.lists(st.tuples(code, names, st.booleans()), unique_by=lambda line: line[1], max_size=8),
    newline=st.sampled_from(["\n", "\r\n"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "latin-1"]),
    comment=st.sampled_from(["// ", "//", "' "]),
)
def test_markers_are_found_on_their_lines(tmp_path_factory, lines, newline, encoding, comment):
    path = tmp_path_factory.getbasetemp() / "Marked.cs"
    text = newline.join(f"{code} {comment}@{name}" if marked else code for code, name, marked in lines)
    path.write_bytes(text.encode(encoding))
    assert markers(path) == {name: number for number, (_, name, marked) in enumerate(lines, 1) if marked}


def test_a_marker_must_name_exactly_one_line(tmp_path):
    path = tmp_path / "A.cs"
    path.write_text("a(); // @one @uno\n")
    assert (line_of(path, "one"), line_of(path, "uno"), line_of(path, 9)) == (1, 1, 9)
    with pytest.raises(HarnessError, match="@two"):
        line_of(path, "two")
    path.write_text("a(); // @one\nb(); // @one\n")
    with pytest.raises(HarnessError, match="lines 1 and 2"):
        line_of(path, "one")
