"""The base protocol's codec."""

import contextlib
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mono_dap.dap.framing import MAX_HEADER_BYTES, MAX_MESSAGE_BYTES, Deframer, FramingError, frame

bodies = st.binary(max_size=200) | st.sampled_from([b"\r\n\r\n", frame(b"{}")])


@given(st.lists(bodies, max_size=6), st.lists(st.integers(0, 1500), max_size=20))
def test_bodies_survive_being_cut_anywhere(sent, cuts):
    stream, deframer = b"".join(map(frame, sent)), Deframer()
    pieces = [stream[start:end] for start, end in pairwise([0, *sorted(cuts), None])]
    assert [body for piece in pieces for body in deframer.feed(piece)] == sent


@given(
    st.lists(st.binary(max_size=8) | st.sampled_from([b"Content-Length:", b"\r\n", b"\r\n\r\n", b"2", b"-"]))
)
def test_noise_gives_only_what_it_holds_or_a_framing_error(parts):
    noise = b"".join(parts)
    with contextlib.suppress(FramingError):
        assert all(body in noise for body in Deframer().feed(noise))


def test_length_counts_bytes():
    assert frame("é".encode()) == b"Content-Length: 2\r\n\r\n\xc3\xa9"


def test_other_content_headers_and_any_case_are_accepted():
    stream = b"Content-Type: application/json\r\ncontent-length:2\r\n\r\n{}"
    assert list(Deframer().feed(stream)) == [b"{}"]


@pytest.mark.parametrize(
    ("stream", "reason"),
    [
        (b"Content-Type: text\r\n\r\n", "no valid Content-Length"),
        (b"Content-Length: -1\r\n\r\n", "no valid Content-Length"),
        (b"Content-Length: two\r\n\r\n", "no valid Content-Length"),
        (b"Content-Length: %d\r\n\r\n" % (MAX_MESSAGE_BYTES + 1), "over the limit"),
        (b"POST / HTTP/1.1\r\nContent-Length: 2\r\n\r\n{}", "not a DAP header"),
        (b"x" * MAX_HEADER_BYTES, "No DAP header ends"),
    ],
    ids=["absent", "negative", "words", "huge", "http", "endless"],
)
def test_what_is_not_dap_is_refused(stream, reason):
    with pytest.raises(FramingError, match=reason):
        list(Deframer().feed(stream))
