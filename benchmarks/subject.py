"""What is measured: an adapter, the options that it is launched with, and the programs that it debugs."""

import functools
import shutil
import subprocess
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from mono_dap.harness import MONO_DAP, Session

PROGRAMS = Path(__file__).resolve().with_name("programs")
COMPILERS = {"mdb": ("mcs", "-debug"), "pdb": ("csc", "-nologo", "-debug:portable")}
ENGINES = {
    "soft": {"engine": "soft"},
    "mixed": {"engine": "mixed", "nativeDebugger": "gdb"},
    "native": {"engine": "native", "nativeDebugger": "gdb"},
    "lldb": {"engine": "native", "nativeDebugger": "lldb"},
}


class Subject(NamedTuple):
    engine: str
    runtime: str
    build_folder: Path
    adapter: Sequence[str] = MONO_DAP
    format: str = "mdb"

    @property
    def has_agent(self) -> bool:
        return ENGINES[self.engine]["engine"] != "native"

    def source(self, name: str) -> Path:
        return _source(name, self.build_folder)

    def build(self, name: str) -> Path:
        """The compiled form of programs/NAME.cs. Call it before starting a clock."""
        compiler, *flags = COMPILERS[self.format]
        return _compile(name, self.build_folder, find_tool(compiler, self.runtime) or compiler, *flags)

    @contextmanager
    def debug(self, name: str, *args: str) -> Iterator[Session]:
        """A new adapter that has been asked to launch one of our programs."""
        with self.launch(self.build(name), self.source(name), *args) as session:
            yield session

    @contextmanager
    def launch(self, program: Path, source: Path, *args: str) -> Iterator[Session]:
        """The same for any program."""
        with Session.spawn(self.adapter, source=source, timeout=120) as session:
            options = ENGINES[self.engine]
            yield session.launch(program=program, args=args, runtimeExecutable=self.runtime, **options)


def find_tool(name: str, runtime: str) -> str | None:
    """The one beside the runtime comes before the one on PATH."""
    return shutil.which(name, path=Path(runtime).parent) or shutil.which(name)


def _long() -> str:
    methods = (f"static int M{n}(int x) {{\nreturn x + {n}; }}\n" for n in range(1000))
    return f"class Long {{ static void Main() {{ M0(1); }}\n{''.join(methods)}}}\n"


def _many() -> str:
    calls = "".join(f"x = M{n}(x);\n" for n in range(5000))
    methods = "".join(f"static int M{n}(int x) {{ return x + 1; }}\n" for n in range(5000))
    return (
        f"class Many {{ static int Main() {{ int x = 0;\n{calls}return Last(x); }}\n{methods}"
        "static int Last(int x) {\nreturn x - 5000; // @last\n} }\n"
    )


_GENERATED = {"Long": _long, "Many": _many}


@functools.cache
def _source(name: str, folder: Path) -> Path:
    if name not in _GENERATED:
        return PROGRAMS / f"{name}.cs"
    source = folder / f"{name}.cs"
    source.write_text(_GENERATED[name]())
    return source


@functools.cache
def _compile(name: str, folder: Path, *compiler: str) -> Path:
    program = folder / f"{name}.exe"
    subprocess.run([*compiler, f"-out:{program}", _source(name, folder)], check=True, timeout=60)
    return program
