"""What is known of an assembly once it has been closed again."""

import os
from contextlib import closing

from hypothesis import given
from hypothesis import strategies as st

from mono_dap.symbols import Assembly
from mono_dap.symbols.outline import Outline
from tests.symbols.samples import build_lines, copy


def outline_of(path):
    with closing(Assembly.open(path, mapped=True)) as assembly:
        return Outline.of(assembly, with_names=True)


def test_an_outline_agrees_with_the_assembly_and_holds_no_file_open(symbol_format):
    assembly = Assembly.open(build_lines(symbol_format))
    before = os.listdir("/proc/self/fd")
    outline = outline_of(assembly.path)
    assert os.listdir("/proc/self/fd") == before
    assert (outline.mvid, outline.entry_point) == (assembly.mvid, assembly.entry_point)
    assert (outline.symbols_path, outline.symbols_problem) == (assembly.symbols.path, None)
    assert not outline.may_have("/src/Absent.cs")

    @given(st.sampled_from(assembly.symbols.documents), st.data())
    def no_document_is_ruled_out(document, data):
        name = "".join(data.draw(st.sampled_from([c.lower(), c.upper()])) for c in document.path)
        assert outline.may_have(name) and outline.may_have(name.replace("/", "\\"))

    no_document_is_ruled_out()


def test_an_outline_without_symbols_says_why(symbol_format, tmp_path):
    outline = outline_of(copy(build_lines(symbol_format), tmp_path))
    assert "has no symbols" in outline.symbols_problem and not outline.may_have("Lines.cs")
