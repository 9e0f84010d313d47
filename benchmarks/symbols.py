"""Times the symbol layer on mscorlib, beside Mono's own tools where they accept the same input."""

import argparse
import shutil
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

from benchmarks.measures import WrongAnswer, expect, now_ms
from mono_dap.harness import MONO_DAP
from mono_dap.symbols import Assembly, Symbols

Measure = Callable[[], float]


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.symbols", description=__doc__)
    parser.add_argument("prefix", type=Path, help="a Mono 6.12 installation that has mscorlib.pdb")
    parser.add_argument("--rounds", type=int, default=5, metavar="N", help="(default: 5)")
    options = parser.parse_args()
    library, mono = options.prefix / "lib/mono/4.5", options.prefix / "bin/mono"
    if not (library / "mscorlib.pdb").exists():
        parser.error(f"{library} has no mscorlib.pdb; give the prefix of a Mono 6.12.")
    if options.rounds < 1:
        parser.error("--rounds must be at least 1.")

    def report(name: str, unit: str, ours: Measure, baseline: tuple[str, Measure] | None = None) -> None:
        measures = [ours, baseline[1]] if baseline else [ours]
        rounds = [[measure() for measure in measures] for _ in range(options.rounds)]
        times = list(map(statistics.median, zip(*rounds, strict=True)))
        beside = f"   {baseline[0]} {times[1]:.1f} {unit}   {times[0] / times[1]:.2f}x" if baseline else ""
        print(f"{name:36}{times[0]:9.1f} {unit}{beside}", flush=True)

    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        pdb, mdb = folder / "pdb/mscorlib.dll", folder / "mdb/mscorlib.dll"
        for copy in (pdb, mdb):
            copy.parent.mkdir()
            shutil.copy(library / "mscorlib.dll", copy)
        shutil.copy(library / "mscorlib.pdb", pdb.parent)

        convert = [*MONO_DAP, "symbols", "convert", pdb, "--to=mdb", "--force", f"--output={mdb}.mdb"]
        theirs = [mono, library / "pdb2mdb.exe", pdb]
        refusal = subprocess.run(theirs, capture_output=True, text=True, timeout=120)
        if Path(f"{pdb}.mdb").exists():
            report("convert", "ms", partial(run, convert), ("pdb2mdb", partial(run, theirs)))
        else:
            report("convert", "ms", partial(run, convert))
            print(f"  pdb2mdb refuses: {(refusal.stdout + refusal.stderr).strip()}")

        for path in (pdb, mdb):
            report(f"open and resolve a line, {path.parent.name}", "ms", partial(resolve, path))
            report(f"look up a token, {path.parent.name}", "µs", partial(look_up, path))

        tool = [mono, library / "mono-symbolicate.exe"]
        run([*tool, "store-symbols", folder / "store", pdb.parent])
        frames = frames_of(open_symbols(pdb))
        for title, trace in {"short": frames[:20], "long": frames[:200], "huge": frames * 20}.items():
            file = folder / f"{title}.txt"
            file.write_text("System.Exception: no\n" + "".join(trace), encoding="utf-8")
            ours = partial(run, [*MONO_DAP, "symbols", "symbolicate", pdb], file)
            baseline = "mono-symbolicate", partial(run, [*tool, folder / "store", file], file)
            # mono-symbolicate would take many minutes over the largest.
            beside = None if title == "huge" else baseline
            report(f"symbolicate {len(trace)} frames", "ms", ours, beside)


def open_symbols(path: Path) -> Symbols:
    symbols = Assembly.open(str(path)).symbols
    assert symbols
    return symbols


def run(command: list[str | Path], trace: Path | None = None) -> float:
    """Times a command. Given a trace, it must leave no frame without its line."""
    given = trace.read_bytes() if trace else b""
    start = now_ms()
    result = subprocess.run(command, input=given, capture_output=True, timeout=300)
    elapsed = now_ms() - start
    expect((result.returncode, result.stdout.count(b".cs:")), (0, given.count(b">:0")))
    return elapsed


def resolve(path: Path) -> float:
    known = open_symbols(path)
    version = known.assembly.find_type("System", "Version")
    assert version and not isinstance(version, str)
    method = known.method(next(each.token for each in version.methods if each.name == "GetHashCode"))
    assert method
    start = now_ms()
    symbols = open_symbols(path)
    (document,) = symbols.documents_named("Version.cs")
    found = symbols.resolve(document, method.sequence_points[0].line)
    elapsed = now_ms() - start
    expect([each.token for each in found], [method.token])
    return elapsed


def look_up(path: Path) -> float:
    tokens = [each.token for each in open_symbols(path).methods()][::13]
    symbols = open_symbols(path)
    start = now_ms()
    points = [method and method.point_at(0) for method in map(symbols.method, tokens)]
    elapsed = now_ms() - start
    expect(sum(map(bool, points)) > len(tokens) * 0.9, True)
    return elapsed * 1000 / len(tokens)


def frames_of(symbols: Symbols) -> list[str]:
    """A frame in each plain method that has no parameters."""
    frames, mvid = [], symbols.assembly.mvid.replace("-", "")
    for each in symbols.methods():
        method, points = symbols.assembly.method(each.token), each.sequence_points
        owner = method.declaring_type
        is_plain = method.name.isidentifier() and not (owner.generic_parameters or method.generic_parameters)
        if is_plain and not owner.enclosing and not method.parameters and points and not points[-1].hidden:
            name = f"{owner.full_name}.{method.name} ()"
            frames.append(f"  at {name} [0x{points[-1].il_offset:05x}] in <{mvid}>:0 \n")
    return frames


if __name__ == "__main__":
    try:
        main()
    except WrongAnswer as error:
        sys.exit(str(error))
