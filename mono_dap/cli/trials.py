"""Tries the engines for `mono-dap doctor`: builds a small program, stops in it and reads a local."""

import tempfile
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from mono_dap.cli.findings import SECONDS, Finding, Status, ToolFailed, ask
from mono_dap.harness import HarnessError, Session

_SOURCE = """static class Trial {
    static int Main(string[] args) {
        int answer = 42 + args.Length;
        return answer - 42; // @read
    }
}
"""
_DEBUG_FLAGS = {"mcs": "-debug", "csc": "-debug:portable"}


def try_engines(runtime: str, compilers: Mapping[str, str], debuggers: Sequence[str]) -> Iterator[Finding]:
    """The soft engine, the native one on each of `debuggers`, and the mixed one on the first."""
    compiler = next((name for name in _DEBUG_FLAGS if name in compilers), None)
    if compiler is None:
        yield Finding("engines", "skipped", "Not tried: that needs mcs or csc.")
        return
    with tempfile.TemporaryDirectory(prefix="mono-dap-") as folder:
        source, program = Path(folder, "Trial.cs"), Path(folder, "Trial.exe")
        source.write_text(_SOURCE)
        try:
            ask(compilers[compiler], _DEBUG_FLAGS[compiler], f"-out:{program}", str(source))
        except ToolFailed as error:
            message = f"Not tried, as {compilers[compiler]} cannot compile ({error}): install it again."
            yield Finding("engines", "warning", message)
            return
        launch = {"program": str(program), "runtimeExecutable": runtime}
        yield _try("soft", "error", source, launch)
        for engine, chosen in (("native", debuggers), ("mixed", debuggers[:1])):
            for debugger in chosen:
                options = launch | {"engine": engine, "nativeDebugger": debugger}
                yield _try(f"{engine}-{debugger}", "warning", source, options)
        if not debuggers:
            yield Finding("native", "skipped", "Not tried: see the warnings above.")


def _try(name: str, on_failure: Status, source: Path, options: Mapping[str, str]) -> Finding:
    try:
        with Session.spawn(source=source, timeout=SECONDS) as session:
            answer = session.launch(**options).run_to("read").locals.get("answer")
            code = session.finish()
    except HarnessError as error:
        return Finding(name, on_failure, error.message)
    if (answer, code) != ("42", 0):
        problem = f"It read 42 as {answer}, and the program exited with {code}"
        return Finding(name, on_failure, f"{problem}: use another engine, or Mono 6.8 or 6.12.")
    return Finding(name, "ok", "Stopped at a breakpoint and read a local.")
