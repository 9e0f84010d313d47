"""Whatever a native debugger prints, the conversation ends in events or one of our errors."""

import os
import re
from types import SimpleNamespace

import pytest
import trio
from hypothesis import given
from hypothesis import strategies as st

from mono_dap.engine.errors import DebugError
from mono_dap.engine.native.backend.gdb import Gdb
from mono_dap.engine.native.backend.lldb import Lldb

SAID = {
    Gdb: [
        b'=thread-created,id="1",group-id="i1"',
        b'~"[New LWP 12]\\n"',
        b'*stopped,reason="breakpoint-hit",bkptno="1",frame={addr="0x10",args=[]},thread-id="1"',
        b'*stopped,reason="signal-received",signal-name="SIGSEGV",frame={addr="0x10"},thread-id="1"',
        b'=breakpoint-modified,bkpt={number="1",addr="0x10",fullname="/a.c",line="3"}',
        b'=thread-exited,id="1",group-id="i1"',
        b'*stopped,reason="exited",exit-code="011"',
        b'^error,msg="No."',
    ],
    Lldb: [
        b'["created", 12]',
        b'["stopped", 12, 16, "trap"]',
        b'["stopped", 12, 16, "fault", [1], 11, 0]',
        b'["bound", 1, "/a.c", 3]',
        b'["core", 12, 16, 11]',
        b'["gone", 12]',
        b'["exited", 9]',
        b'["error", 0, "No."]',
    ],
}
PIECES = st.sampled_from([b"", b'"', b"[", b"{}", b"null", b"9", b"x", b"\xff", b"\n", b"[" * 2000])


async def stream(*chunks):
    for chunk in chunks:
        yield chunk


@pytest.mark.parametrize("driver", SAID)
@given(data=st.data())
def test_garbled_output_ends_in_our_error(driver, data):
    lines = data.draw(st.lists(st.sampled_from(SAID[driver]), min_size=1, max_size=4))
    tokens = re.findall(rb"\w+|\W", b"\n".join(lines))
    for index, piece in data.draw(st.lists(st.tuples(st.integers(0, len(tokens) - 1), PIECES), max_size=3)):
        tokens[index] = piece

    async def converse(sink):
        child = SimpleNamespace(stdin=sink, stdout=stream(*tokens, b"\n"), stderr=stream())
        backend = Gdb(child, attached=False) if driver is Gdb else Lldb(child)
        with trio.fail_after(5):
            await backend.follow()
            with pytest.raises(DebugError):
                while True:
                    await backend.next_event()

    with open(os.devnull, "wb") as sink:
        trio.run(converse, sink)
