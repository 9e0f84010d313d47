"""`mono-dap symbols`."""

import json
import re
import shutil
import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mono_dap.harness import MONO_DAP, line_of
from mono_dap.symbols import Assembly
from mono_dap.symbols.traces import Symbolicator
from tests.support import toolchain
from tests.support.debugging import assert_explains

ORDERS = toolchain.PROGRAMS / "Orders.cs"


def symbols(*arguments, given=b"", status=0):
    result = subprocess.run([*MONO_DAP, "symbols", *arguments], input=given, capture_output=True, timeout=60)
    assert result.returncode == status, result.stderr
    return result.stderr.decode().strip() if status else result.stdout


def build_traces(symbol_format):
    return toolchain.compile_csharp("Traces.cs", symbol_format, flags=["-unsafe"])


def trace_of(runtime, program, *flags):
    command = [runtime, "-O=-inline", *flags, program]
    return subprocess.run(
        command, capture_output=True, timeout=60, check=True, env={"LANG": "C.UTF-8"}
    ).stdout


def own_frames(trace):
    """Each frame of the program as (method, place)."""
    return re.findall(r"at (Shop.*) \[0x\w+\] in (\S+)", trace.decode())


def test_symbolicate_gives_the_lines_that_mono_gives(runtime, symbol_format):
    program = build_traces(symbol_format)
    bare = trace_of(runtime, program)
    ours = symbols("symbolicate", program, given=bare)
    expected = own_frames(trace_of(runtime, program, "--debug"))

    assert len(expected) > 60
    unresolved = [got for got, right in zip(own_frames(ours), expected, strict=True) if got != right]
    # Two overloads print alike, and Environment.StackTrace has no offsets.
    alike = "Shop.Büro.Traces.Over (System.Collections.Generic.List`1[T] a)"
    assert [name for name, _ in unresolved] == [alike, alike, "Shop.Büro.Traces.Main ()"]
    assert all(re.fullmatch(r"<\w{32}>:0", place) for _, place in unresolved)
    assert re.sub(rb" in \S+", b"", ours) == re.sub(rb" in \S+", b"", bare)

    noise = b"\xef\xbb\xbf\xff\xfe log\rno newline"
    crlf = symbols("symbolicate", program, given=bare.replace(b"\n", b"\r\n") + noise)
    assert crlf == ours.replace(b"\n", b"\r\n") + noise


@pytest.mark.parametrize(
    ("frame", "resolves"),
    [
        ("12:00 [log] at Shop.Büro.Traces.Over (System.Int32 a) [0x00001] in <MVID#0abc>:0", True),
        ("  at Shop.Büro.Traces.Over (int&,long[,]&,System.Nullable`1<int>[][]) [0x00001] in <MVID>:0", True),
        ("  at Shop.Büro.Traces.Over (int) [0x00001] in <MVID>:0", True),
        ("  at Shop.Büro.Traces.Over<double> (double) [0x00001] in <MVID>:0", False),
        (
            "  at Shop.Büro.Outer`1/Inner`1<int, string>.Pair<int> (int,string,int,A.Dictionary`2<B, C>) "
            "[0x00001] in <MVID>:0",
            True,
        ),
        ("  at Shop.Büro.Traces.Over (System.Int64 a) [0x00001] in <MVID>:0", False),
        ("  at Shop.Büro.Traces.Fail () [0x00fff] in <MVID>:0", False),
        ("  at Shop.Büro.Traces.Fail () <0x41e2a000 + 0x00001> in <MVID>:0", False),
        (f"  at Shop.Büro.Traces.Fail () [0x00001] in <{'0' * 32}>:0", False),
    ],
)
def test_a_frame_gets_a_line_only_if_it_is_certain(frame, resolves):
    assembly = Assembly.open(build_traces("pdb"))
    frame = frame.replace("MVID", assembly.mvid.replace("-", ""))
    (result,) = Symbolicator([assembly]).lines([frame])
    assert "Traces.cs:" in result if resolves else result == frame


@given(st.text("Shop.Büro+/\\[]`<>(), "))
def test_a_frame_of_no_method_passes_through(name):
    assembly = Assembly.open(build_traces("pdb"))
    frame = f"  at {name} () [0x00001] in <{assembly.mvid.replace('-', '')}>:0 \n"
    assert list(Symbolicator([assembly]).lines([frame])) == [frame]


def test_convert_gives_mono_the_same_lines(runtime, tmp_path):
    original = build_traces("pdb")
    symbols("convert", original, "--to", "mdb", "-o", tmp_path / "Traces.exe.mdb")
    converted = trace_of(runtime, shutil.copy(original, tmp_path), "--debug")
    assert own_frames(converted) == own_frames(trace_of(runtime, original, "--debug"))
    assert all("Traces.cs:" in place for _, place in own_frames(converted))


def test_convert_replaces_nothing_unasked(tmp_path):
    folder = shutil.copytree(build_traces("pdb").parent, tmp_path / "é b")
    program, output = folder / "Traces.exe", folder / "Traces.exe.mdb"
    output.write_text("mine")
    files = set(folder.iterdir())
    assert_explains(symbols("convert", program, "--to", "mdb", status=1), "exists", "--force")
    assert output.read_text() == "mine"
    symbols("convert", program, "--to", "mdb", "--force")
    assert set(folder.iterdir()) == files
    (folder / "Traces.pdb").unlink()
    assert Assembly.open(program).symbols.format == "mdb"
    assert_explains(symbols("convert", program, "--to", "mdb", "--force", status=1), "no Portable PDB")


def test_dump_resolve_locate_and_il_agree(symbol_format):
    program, line = toolchain.compile_csharp(ORDERS, symbol_format), line_of(ORDERS, "return")
    (place,) = json.loads(symbols("resolve", program, f"Orders.cs:{line}", "--json"))
    assert (place["document"], place["line"]) == (str(ORDERS), line)
    printed = symbols("resolve", program, f"{ORDERS}:{line}")
    assert symbols("locate", program, printed.split()[0]) == printed

    dump = json.loads(symbols("dump", program, "--json"))
    (method,) = [each for each in dump["methods"] if each["token"] == place["token"]]
    assert any(each.items() <= place.items() for each in method["sequence_points"])
    assert f"local name={method['locals'][0]['name']}" in symbols("dump", program).decode()

    listing = symbols("il", program, method["name"])
    assert f"IL_{place['il_offset']:04x}".encode() in listing
    assert listing == symbols("il", program, hex(place["token"]))
    assert listing in symbols("il", program)


def test_dump_shows_source_link_and_embedded_source():
    link = toolchain.ROOT / "tests" / "symbols" / "programs" / "sourcelink.json"
    program = toolchain.compile_csharp(ORDERS, "pdb", flags=["-embed", f"-sourcelink:{link}"])
    dump = json.loads(symbols("dump", program, "--json"))
    assert json.loads(dump["source_link"]) == json.loads(link.read_text())
    assert dump["documents"][0]["embedded_source_size"] == ORDERS.stat().st_size


@pytest.mark.parametrize(
    ("command", "argument", "words"),
    [
        ("resolve", "Other.cs:3", "not built from"),
        ("resolve", "Orders.cs:9999", "no code"),
        ("locate", "0x06000001+0xffff", "no offset"),
        ("locate", "0x06009999+0", "0x06009999"),
        ("il", "Absent", "no method"),
        ("symbolicate", "absent.dll", "Cannot read"),
    ],
)
def test_errors_are_one_sentence(command, argument, words):
    assert_explains(symbols(command, toolchain.compile_csharp(ORDERS), argument, status=1), words)


def test_a_double_dash_ends_the_options():
    assert_explains(symbols("dump", "--", "-Absent.exe", status=1), "Cannot read -Absent.exe")
