"""Runs each job at its usual size and at ten times that, and prints how time and memory grow."""

import argparse
import functools
import json
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from benchmarks.measures import WrongAnswer, adapter_pid, expect, now_ms, peak_megabytes
from benchmarks.subject import Subject
from mono_dap.harness import MONO_DAP, HarnessError, Session

JOBS_SOURCE = Path(__file__).resolve().with_name("scale_programs") / "Jobs.cs"
ENGINES = ("soft", "native")
PATIENCE = 120
MEMORY = "peak memory"
COMMAND_MEMORY = "largest process"
# A child's peak memory starts at its parent's, so a small process has to be the parent.
WEIGH = f"""
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, timeout={PATIENCE})
print("\\0", resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


class Trial:
    """One job at one size. `figures` collects its times in ms, and the adapter's memory in MB."""

    def __init__(self, subject: Subject, debugger: str, size: int) -> None:
        self.subject = subject
        self.debugger = debugger
        self.size = size
        self.figures: dict[str, float] = {}

    def build(self, source: Path) -> Path:
        return _compile(source, self.subject.build_folder)

    @contextmanager
    def clock(self, name: str) -> Iterator[None]:
        start = now_ms()
        yield
        self.figures[name] = now_ms() - start

    @contextmanager
    def debug(self, *args: object, source: Path = JOBS_SOURCE) -> Iterator[Session]:
        program = self.build(source)
        with Session.spawn(self.subject.adapter, source=source, timeout=PATIENCE) as session:
            yield session.launch(
                program=program,
                args=list(map(str, args)),
                engine=self.subject.engine,
                nativeDebugger=self.debugger,
                runtimeExecutable=self.subject.runtime,
            )
            self.figures[MEMORY] = peak_megabytes(adapter_pid(session.client))

    def command(self, *args: object) -> str:
        """The output of a command of mono-dap, which must succeed."""
        command = [sys.executable, "-c", WEIGH, *MONO_DAP, *map(str, args)]
        with self.clock("command"):
            result = subprocess.run(command, stdout=subprocess.PIPE, text=True)
        expect(result.returncode, 0)
        output, _, kilobytes = result.stdout.rpartition("\0")
        self.figures[COMMAND_MEMORY] = int(kilobytes) / 1024
        return output


@functools.cache
def _compile(source: Path, folder: Path) -> Path:
    program = folder / f"{source.stem}.exe"
    subprocess.run(["mcs", "-debug", f"-out:{program}", source], check=True, timeout=60)
    return program


def threads(trial: Trial) -> None:
    with trial.debug("threads", trial.size) as session:
        with trial.clock("start"):
            stop = session.run_to("count")
        with trial.clock("threads request"):
            expect(sum("idle" in each.name for each in stop.threads), trial.size)
        with trial.clock("10 steps"):
            _step(session, 10)


def steps(trial: Trial) -> None:
    with trial.debug("threads", 0) as session:
        session.run_to("count")
        with trial.clock("all steps"):
            _step(session, trial.size)


def _step(session: Session, count: int) -> None:
    """Steps through a loop of two lines, asking after each step what an editor asks."""
    for done in range(1, count + 1):
        stop = session.next()
        expect((stop.thread in stop.threads, stop.locals["n"]), (True, str(done // 2)))
        del session.client.transcript[:]


def _methods(trial: Trial) -> Path:
    """A source file of two-line methods, whose Main calls every twentieth."""
    source = trial.subject.build_folder / f"Methods{trial.size}.cs"
    methods = "".join(f"static int M{n}(int x) {{\nreturn x + {n}; }}\n" for n in range(trial.size))
    calls = "".join(f"M{n}({n}); " for n in range(19, trial.size, 20))
    source.write_text(f"class Methods {{ static void Main() {{ {calls}}}\n{methods}}}\n")
    return source


def breakpoints(trial: Trial) -> None:
    lines = range(3, 2 * trial.size + 3, 2)
    with trial.debug(source=_methods(trial)) as session:
        session.run_to(1)
        wanted = [{"line": line, "condition": f"x == {trial.size - 1}"} for line in lines]
        with trial.clock("set"):
            expect(sum(each.verified for each in session.set_breakpoints(*wanted)), trial.size)
        with trial.clock("pass one in 20"):
            expect(session.resume().line, lines[-1])
        with trial.clock("clear"):
            session.set_breakpoints()
        expect(session.finish(), 0)


def assemblies(trial: Trial) -> None:
    original = trial.build(JOBS_SOURCE)
    for number in range(trial.size):
        copy = original.with_name(f"S{number:03}.dll")
        copy.write_bytes(original.read_bytes().replace(b"\0Jobs\0", b"\0S%03d\0" % number))
        shutil.copy(f"{original}.mdb", f"{copy}.mdb")
    with trial.debug("assemblies", trial.size) as session, trial.clock("start"):
        expect(session.run_to("loaded").locals["distinct"], str(trial.size))


def elements(trial: Trial) -> None:
    with trial.debug("elements", trial.size) as session:
        stop = session.run_to("filled")
        for name in ("array", "list"):
            with trial.clock(f"{name}'s last page"):
                rows = stop[name].page(trial.size - 100, 100)
            expect([int(row.value) for row in rows], list(range(trial.size - 100, trial.size)))


def output(trial: Trial) -> None:
    with trial.debug("output", trial.size) as session:
        with trial.clock("run to the end"):
            expect(session.finish(), 0)
        expect(session.output == _lines(trial.size), True)


def _lines(count: int) -> str:
    return "".join(f"line {n}\n" for n in range(count))


def frames(trial: Trial) -> None:
    with trial.debug("frames", trial.size) as session:
        with trial.clock("start"):
            stop = session.run_to("bottom")
        with trial.clock("whole stack"):
            descent = [each for each in stop.frames if "Descend" in each.name]
        expect((len(descent), descent[-1].locals["left"]), (trial.size, str(trial.size)))
        with trial.clock("step out"):
            expect(session.step_out().locals["left"], "2")


def stacks_command(trial: Trial) -> None:
    program = [trial.subject.runtime, str(trial.subject.build("Idle")), str(trial.size)]
    with subprocess.Popen(program, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
        try:
            expect(process.stdout and process.stdout.readline(), "ready\n")
            report = trial.command("stacks", "--json", "--pid", process.pid)
            sleepers = [
                each["threads"] for each in json.loads(report)["stacks"] if "Thread.Sleep(" in str(each)
            ]
            expect(sum(map(len, sleepers)), trial.size - 3)
        finally:
            process.kill()


def run_command(trial: Trial) -> None:
    how = ("--engine", trial.subject.engine, "--native-debugger", trial.debugger)
    app = (trial.build(JOBS_SOURCE), "--runtime", trial.subject.runtime, *how)
    expect(trial.command("run", *app, "--", "output", trial.size) == _lines(trial.size), True)


def doctor_command(trial: Trial) -> None:
    source = _methods(trial)
    expect(
        source.stem in trial.command("doctor", "--runtime", trial.subject.runtime, trial.build(source)), True
    )


class Job(NamedTuple):
    run: Callable[[Trial], None]
    usual_size: int
    counted: str
    has_engine: bool = True


JOBS = {
    "threads": Job(threads, 200, "threads"),
    "breakpoints": Job(breakpoints, 1000, "breakpoints"),
    "assemblies": Job(assemblies, 50, "assemblies"),
    "elements": Job(elements, 1_000_000, "elements"),
    "output": Job(output, 100_000, "lines"),
    "frames": Job(frames, 500, "frames"),
    "steps": Job(steps, 1000, "steps"),
    "stacks": Job(stacks_command, 200, "threads", has_engine=False),
    "run": Job(run_command, 100_000, "lines"),
    "doctor": Job(doctor_command, 1000, "methods", has_engine=False),
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.scale", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"of {', '.join(JOBS)} (default: all)")
    parser.add_argument("--engine", choices=ENGINES, help="(default: each)")
    parser.add_argument("--native-debugger", choices=("gdb", "lldb"), default="gdb", help="(default: gdb)")
    parser.add_argument("--runtime", default="mono", metavar="PATH", help="the mono executable")
    options = parser.parse_args()
    engines = [options.engine] if options.engine else ENGINES
    if unknown := [name for name in options.names if name not in JOBS]:
        parser.error(f"There is no job {unknown[0]}; choose from {', '.join(JOBS)}.")
    for tool in (options.runtime, "mcs"):
        if not shutil.which(tool):
            parser.error(f"{tool} was not found; scripts/demo installs what is needed.")

    with tempfile.TemporaryDirectory() as folder:
        for name in options.names or JOBS:
            job = JOBS[name]
            print(f"{name}: {job.usual_size:,} and {job.usual_size * 10:,} {job.counted}")
            for engine in engines if job.has_engine else [""]:
                compare(job, Subject(engine, options.runtime, Path(folder)), options.native_debugger)


def compare(job: Job, subject: Subject, debugger: str) -> None:
    usual, large = (Trial(subject, debugger, job.usual_size * factor) for factor in (1, 10))
    job.run(usual)
    job.run(large)
    for name, before in usual.figures.items():
        after, unit = large.figures[name], "MB" if name in (MEMORY, COMMAND_MEMORY) else "ms"
        figures = f"{before:9.1f} {unit} {after:9.1f} {unit} {after / before:6.1f}x"
        print(f"  {subject.engine:8}{name:20}{figures}", flush=True)


if __name__ == "__main__":
    try:
        main()
    except (HarnessError, WrongAnswer) as error:
        sys.exit(str(error))
