import contextlib
import struct

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mono_dap.engine.errors import DebugError
from mono_dap.engine.soft import replies
from mono_dap.engine.soft.wire import (
    EventKind,
    Features,
    PacketSplitter,
    ProtocolError,
    Reader,
    Tag,
    command_packet,
    pack_value,
    parse_events,
)

FEATURES = Features.of(2, 54)


def integers(tag, bits, signed):
    low = -(1 << bits - 1) if signed else 0
    return st.tuples(st.just(tag), st.integers(low, low + (1 << bits) - 1))


WIDTHS = {3: 16, 4: 8, 5: 8, 6: 16, 7: 16, 8: 32, 9: 32, 10: 64, 11: 64}
values = st.recursive(
    st.one_of(
        *(integers(tag, bits, tag % 2 == 0) for tag, bits in WIDTHS.items()),
        st.tuples(st.just(2), st.booleans()),
        st.tuples(st.just(12), st.floats(width=32, allow_nan=False)),
        st.tuples(st.just(13), st.floats(allow_nan=False)),
        st.tuples(st.sampled_from(sorted(Tag.REFERENCES)), st.integers(1, 1 << 30)),
        st.just((Tag.NULL, None)),
    ),
    lambda inner: st.tuples(
        st.just(Tag.VALUETYPE), st.tuples(st.integers(1, 99), st.lists(inner, max_size=4))
    ),
)


def as_the_agent_sends(value):
    tag, payload = value
    if tag == Tag.VALUETYPE:
        body = struct.pack(">xii", payload[0], len(payload[1])) + b"".join(
            map(as_the_agent_sends, payload[1])
        )
    elif tag in WIDTHS:
        half = 1 << WIDTHS[tag] - 1
        body = ((payload + half) % (2 * half) - half).to_bytes(max(4, WIDTHS[tag] // 8), signed=True)
    else:
        body = b"" if payload is None else struct.pack({12: ">f", 13: ">d"}.get(tag, ">i"), payload)
    return bytes([tag]) + body


@given(st.lists(values, max_size=8))
def test_values_are_read_as_sent(sent):
    assert Reader(b"".join(map(as_the_agent_sends, sent))).values(len(sent), FEATURES) == sent


@given(values)
def test_what_we_send_reads_back(value):
    (read,) = Reader(pack_value(value)).values(1, FEATURES)
    assert pack_value(read) == pack_value(value)
    assert read == value or value[0] in (*Tag.REFERENCES, Tag.VALUETYPE)


@given(st.lists(st.binary(max_size=40), max_size=6), st.integers(1, 30))
def test_packets_survive_any_split(bodies, size):
    stream = b"".join(command_packet(number, 0x4064, body) for number, body in enumerate(bodies))
    splitter = PacketSplitter()
    packets = [
        p for start in range(0, len(stream), size) for p in splitter.feed(stream[start : start + size])
    ]
    assert [(packet.id, packet.body) for packet in packets] == list(enumerate(bodies))


@given(
    st.binary(max_size=80) | st.lists(st.sampled_from([0, 0, 0, 1, 2, 10, 17, 255]), max_size=80).map(bytes)
)
def test_any_bytes_give_a_result_or_our_error(data):
    parsers = [
        lambda: parse_events(data),
        lambda: list(PacketSplitter().feed(data)),
        lambda: Reader(data).values(3, FEATURES),
        lambda: replies.read_locals(Reader(data), FEATURES),
        lambda: replies.read_frames(Reader(data)),
        lambda: replies.read_fields(Reader(data)),
        lambda: replies.TypeInfo.read(Reader(data)),
        lambda: replies.MethodInfo.read(Reader(data)),
    ]
    for parse in parsers:
        with contextlib.suppress(DebugError):
            assert parse() is not None


def test_an_oversized_packet_is_refused_from_its_header():
    with pytest.raises(ProtocolError, match="limit"):
        list(PacketSplitter().feed(struct.pack(">IIBH", 1 << 30, 1, 0x80, 0)))


def test_newer_agents_are_spoken_to_in_our_version_and_older_in_theirs():
    assert Features.of(2, 65) == Features.of(2, 57)
    assert Features.of(2, 57).minor < 49, "a crash would send an event that nobody asked for"
    assert (Features.of(2, 45).minor, Features.of(2, 45).tokens) == (45, False)
    with pytest.raises(DebugError, match=r"2\.41"):
        Features.of(2, 41)


@pytest.mark.parametrize(("rest", "exit_code"), [(b"", None), (struct.pack(">i", 7), 7)])
def test_the_end_of_a_program_comes_with_or_without_its_exit_code(rest, exit_code):
    (event,) = parse_events(struct.pack(">BiBii", 0, 1, EventKind.VM_DEATH, 0, 0) + rest).events
    assert event.exit_code == exit_code


def test_a_later_agent_s_function_pointers_are_read():
    pointer = struct.pack(">BQi", Tag.FNPTR, 0x1234, 9)
    assert Reader(pointer + pack_value((8, 5))).values(2, FEATURES) == [(Tag.FNPTR, 0x1234), (8, 5)]
    names, ids, no_generics = bytes(12), struct.pack(">5i", 1, 1, 0, 0, 0), bytes(12)
    info = replies.TypeInfo.read(Reader(names + ids + struct.pack(">BiB", 0, 0, 2) + no_generics))
    assert not info.is_pointer, "it has no element type"
