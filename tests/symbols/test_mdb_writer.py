"""What is written as an MDB reads back the same."""

from itertools import accumulate
from types import SimpleNamespace

from hypothesis import given
from hypothesis import strategies as st

from mono_dap.symbols import Assembly, Document, Import, Local, Scope, SequencePoint
from mono_dap.symbols.interface import HIDDEN_LINE
from mono_dap.symbols.mdb_writer import write_mdb
from tests.support import toolchain

NAMES = st.text(min_size=1, max_size=8)
DOCUMENTS = st.builds(Document, NAMES, st.just("md5"), st.binary(min_size=16, max_size=16).filter(any))
SIZES = st.integers(0, 40) | st.integers(0, 1 << 20)
LOCALS = st.lists(st.builds(Local, NAMES, st.integers(0, 0xFFFF)), min_size=1, max_size=3).map(tuple)


@st.composite
def methods(draw, token, documents):
    points = []
    for offset in accumulate(draw(st.lists(SIZES, min_size=1, max_size=8))):
        line, column = draw(SIZES) + 1, draw(SIZES)
        visible = line, column, line + draw(SIZES), draw(SIZES), False
        span = draw(st.sampled_from([visible, (HIDDEN_LINE, 0, HIDDEN_LINE, 0, True)]))
        points.append(SequencePoint(offset, draw(st.sampled_from(documents)), *span))
    imports = tuple(Import("namespace", namespace=name) for name in draw(st.lists(NAMES, max_size=2)))
    starts = sorted(draw(st.sets(SIZES, max_size=3)))
    scopes = [Scope(start, start + draw(SIZES), draw(LOCALS), (), imports) for start in starts]
    return SimpleNamespace(token=token, sequence_points=tuple(points), scopes=scopes)


@given(st.data(), st.lists(DOCUMENTS, min_size=1, max_size=3, unique=True))
def test_write_then_read(data, documents):
    image = toolchain.compile_csharp("Orders.cs").read_bytes()
    written = [data.draw(methods(token, documents)) for token in (0x06000001, 0x06000002)]
    file = write_mdb(Assembly.from_bytes(image, "Orders").mvid, documents, written)

    symbols = Assembly.from_bytes(image, "Orders", file).symbols
    assert list(symbols.documents) == documents
    for read, method in zip(symbols.methods(), written, strict=True):
        assert (read.token, read.sequence_points) == (method.token, method.sequence_points)
        assert [scope for scope in read.scopes if scope.locals] == method.scopes
        for point in method.sequence_points:
            if not point.hidden:
                assert method.token in [each.token for each in symbols.resolve(point.document, point.line)]
