"""The code that spares the debugger a stop at each method that is compiled and each use of an image."""

import ctypes
import mmap
import os
import re
import struct

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mono_dap.engine.native.runtime import layout
from mono_dap.engine.native.runtime.stubs import CompileGate, image_gate
from tests.support.debugging import Debug, combinations
from tests.support.processes import no_process_left

PUSHES, POPS = bytes.fromhex("415741564155"), bytes.fromhex("415d415e415f")
SET_CARRY, RETURN_CARRY = b"\xf9", bytes.fromhex("0f92c0c3")
TOKENS = st.integers(0x06000001, 0x0600FFFF)
IMAGES = st.integers(1 << 40, 1 << 47)


def traps(images, tokens, methods):
    """Runs a gate on methods, each an image and a token. It sets the carry flag in place of trapping."""
    page = mmap.mmap(-1, 4096, prot=mmap.PROT_READ | mmap.PROT_WRITE | mmap.PROT_EXEC)
    function = ctypes.addressof(ctypes.c_char.from_buffer(page))
    gate = CompileGate(function, PUSHES, function + 64)
    page.write((gate.entry[:-1] + SET_CARRY + POPS + RETURN_CARRY).ljust(64) + gate.code)
    page.seek(gate.table - function)
    page.write(gate.table_for(images, tokens))
    call = ctypes.CFUNCTYPE(ctypes.c_bool, ctypes.c_void_p)(function)
    klass, method = ctypes.create_string_buffer(256), ctypes.create_string_buffer(64)
    struct.pack_into("<Q", method, layout.Method.CLASS, ctypes.addressof(klass))
    outcomes = []
    for image, token in methods:
        struct.pack_into("<Q", klass, layout.Class.IMAGE, image)
        struct.pack_into("<I", method, layout.Method.TOKEN, token)
        outcomes.append(call(method))
    return outcomes


@given(st.lists(st.tuples(IMAGES, TOKENS), min_size=1, max_size=30))
def test_a_gate_traps_for_every_method_in_its_table(methods):
    images, tokens = zip(*methods, strict=True)
    assert all(traps(images, tokens, methods) + traps(images, None, methods) + traps(None, None, methods))
    assert not any(traps((), tokens, methods) + traps(images, (), methods))


@given(IMAGES, TOKENS)
def test_a_gate_passes_nearly_all_other_methods(image, token):
    assert sum(traps([image], [token], [(image, token + n) for n in range(1, 2000)])) < 5
    assert sum(traps([image], None, [(image + 2064 * n, token) for n in range(1, 2000)])) < 20


def test_a_function_of_another_shape_gets_no_gate():
    assert image_gate(bytes.fromhex("f0ff07c3 534889fb")) is None
    assert not CompileGate.fits(bytes.fromhex("f30f1efa 41574156"))


@pytest.fixture(params=combinations(engine="native", format="mdb"), ids="-".join)
def debug(request):
    with no_process_left():
        debug = Debug(request.param)
        yield debug
        debug.close()


@pytest.fixture
def many(tmp_path):
    """Once it has read a line, it loads System and compiles 300 methods."""
    main = "static int Main() {\nSystem.Console.ReadLine(); // @first\nreturn M0() - 300; }\n"
    methods = "".join(f"static int M{n}() {{ return M{n + 1}() + 1; }}\n" for n in range(300))
    last = 'static int M300() {\nreturn new System.Uri("test:b").Port + 1; // @last\n}'
    (source := tmp_path / "Many.cs").write_text(f"class Many {{ {main}{methods}{last} }}")
    return source


def test_a_program_that_is_left_running_meets_no_trap(debug, many, tmp_path):
    os.mkfifo(fifo := tmp_path / "input")
    with open(fifo, "r+b", buffering=0) as typed:
        session = debug(many, stdinFile=fifo)
        session.set_breakpoints("first", "last")
        session.resume()
        session.client.request("disconnect", {"terminateDebuggee": False})
        session.close()
        typed.write(b"\n")
        assert os.waitpid(session.process_id, 0)[1] == 0


def test_methods_compile_without_stops_while_a_breakpoint_is_pending(debug, many, tmp_path):
    session = debug(many, stdinFile=os.devnull, logFile=str(log := tmp_path / "log"))
    assert session.run_to("last").top.name == "Many.M300()"
    assert session.finish() == 0
    session.close()
    # gdb tells of every hit, also of one whose condition is false.
    assert 3 < len(re.findall(r'\*running|\["stopped"', log.read_text())) < 30
