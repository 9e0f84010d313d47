"""What is measured: an adapter, the options that it is launched with, and the programs that it debugs."""

import functools
import subprocess
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from mono_dap.harness import MONO_DAP, Session

PROGRAMS = Path(__file__).resolve().with_name("programs")


class Subject(NamedTuple):
    engine: str
    runtime: str
    build_folder: Path
    adapter: Sequence[str] = MONO_DAP

    def build(self, name: str) -> Path:
        """The compiled form of programs/NAME.cs. Call it before starting a clock."""
        return _compile(name, self.build_folder)

    @contextmanager
    def debug(self, name: str, *args: str) -> Iterator[Session]:
        """A new adapter that has been asked to launch a program."""
        program = self.build(name)
        with Session.spawn(self.adapter, source=_source(name, self.build_folder)) as session:
            yield session.launch(
                program=program, args=args, engine=self.engine, runtimeExecutable=self.runtime
            )


def _source(name: str, folder: Path) -> Path:
    if name != "Long":
        return PROGRAMS / f"{name}.cs"
    methods = (f"static int M{n}(int x) {{\nreturn x + {n}; }}\n" for n in range(1000))
    text = f"class Long {{ static void Main() {{ M0(1); }}\n{''.join(methods)}}}\n"
    (folder / "Long.cs").write_text(text)
    return folder / "Long.cs"


@functools.cache
def _compile(name: str, folder: Path) -> Path:
    program = folder / f"{name}.exe"
    subprocess.run(["mcs", "-debug", f"-out:{program}", _source(name, folder)], check=True, timeout=60)
    return program
