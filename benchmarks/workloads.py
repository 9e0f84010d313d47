"""The waits that a user feels. A function's docstring is its description in the report."""

import re
import statistics
import subprocess
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

from benchmarks import bare_wire, baselines, stacks
from benchmarks.measures import Unavailable, adapter_pid, expect, now_ms, peak_megabytes, tool
from benchmarks.subject import ENGINES, PROGRAMS, Subject
from mono_dap.harness import Session, Stop, Variable
from mono_dap.symbols import Assembly

STEPS = 100


class Workload(NamedTuple):
    """`goal` is how many times better than a peer we mean to be; without one, no peer is asked.

    A workload that has none of the chosen engines runs on its first.
    """

    measure: Callable[[Subject], float]
    baseline: Callable[[Subject], float]
    goal: float = 0
    unit: str = "ms"
    engines: tuple[str, ...] = tuple(ENGINES)
    peer_measure: Callable[[Subject], float] | None = None


def refresh(stop: Stop) -> dict[str, str]:
    """What an editor asks after a stop: 20 frames (a Stop has them already), threads, scopes, variables."""
    expect(stop.thread in stop.threads, True)
    return stop.locals


def first_stop(subject: Subject) -> float:
    """Adapter spawned to first refresh"""
    subject.build("Loop")
    start = now_ms()
    with subject.debug("Loop") as session:
        session.set_breakpoints("loop")
        stop = session.resume()
        values = refresh(stop)
        elapsed = now_ms() - start
        expect((stop.marker, len(values), values["label"]), ("loop", 7, '"loop"'))
    return elapsed


def first_stop_in_mcs(subject: Subject) -> float:
    """Adapter spawned to first refresh, inside the mcs compiler"""
    compiler, arguments = _mcs(subject)
    assembly = Assembly.open(str(compiler))
    driver = assembly.find_type("Mono.CSharp", "Driver")
    assert driver and not isinstance(driver, str) and assembly.symbols
    method = assembly.symbols.method(next(each.token for each in driver.methods if each.name == "Compile"))
    assert method
    point = method.sequence_points[1]
    start = now_ms()
    with subject.launch(compiler, Path(point.document.path), *arguments) as session:
        session.set_breakpoints(point.line)
        stop = session.resume()
        values = refresh(stop)
        elapsed = now_ms() - start
        expect(("Driver.Compile" in stop.top.name, stop.line, "settings" in values), (True, point.line, True))
    return elapsed


def plain_mcs(subject: Subject) -> float:
    """the whole compile by plain mono, under plain gdb for the engines but soft"""
    compiler, arguments = _mcs(subject)
    return baselines.run_to_end(subject, compiler, *arguments)


def _mcs(subject: Subject) -> tuple[Path, list[str]]:
    compiler = Path(subject.runtime).resolve().parents[1] / "lib/mono/4.5/mcs.exe"
    if not compiler.with_suffix(".pdb").exists():
        raise Unavailable("this runtime has no mcs.pdb; give a Mono 6.12 as --runtime.")
    return compiler, [f"-out:{subject.build_folder / 'Compiled.exe'}", str(subject.source("Loop"))]


def deep_stack(subject: Subject) -> float:
    """Continue, stop and refresh, 5,000 frames deep"""
    times = []
    with subject.debug("Deep") as session:
        session.set_breakpoints("count")
        session.resume()
        for turn in range(1, 6):
            start = now_ms()
            values = refresh(session.resume())
            times.append(now_ms() - start)
            expect((values["depth"], values["n"]), ("5000", str(turn)))
    return statistics.median(times)


def output(subject: Subject) -> float:
    """Adapter spawned to the end of a program that prints 100,000 lines"""
    subject.build("Chatty")
    start = now_ms()
    with subject.debug("Chatty") as session:
        session.finish()
        elapsed = now_ms() - start
        expect(session.output == "".join(f"line {n}\n" for n in range(100000)), True)
    return elapsed


def many_methods(subject: Subject) -> float:
    """Adapter spawned to the end of a program that compiles 5,000 methods"""
    subject.build("Many")
    start = now_ms()
    with subject.debug("Many") as session:
        expect(session.finish(), 0)
        return now_ms() - start


def many_methods_pending(subject: Subject) -> float:
    """Adapter spawned to a breakpoint that is pending while 5,000 methods are compiled"""
    subject.build("Many")
    start = now_ms()
    with subject.debug("Many") as session:
        stop = session.run_to("last")
        elapsed = now_ms() - start
        expect(stop.locals["x"], "5000")
    return elapsed


def step_in_c(subject: Subject) -> float:
    """Step over and refresh in C that C# has called"""
    tool("gdb")
    source, library = PROGRAMS / "count.c", subject.build_folder / "libcount.so"
    subprocess.run([tool("cc"), "-g", "-shared", "-fPIC", "-o", library, source], check=True, timeout=60)
    with subject.launch(subject.build("Caller"), source) as session:
        return statistics.median(_step_through_loop(session, variables=3))


def step(subject: Subject) -> float:
    """Step over and refresh, 7 locals"""
    with subject.debug("Loop") as session:
        return statistics.median(_step_through_loop(session))


def memory(subject: Subject) -> float:
    """The adapter's peak memory while stepping, not counting gdb's"""
    with subject.debug("Loop") as session:
        _step_through_loop(session)
        return peak_megabytes(adapter_pid(session.client))


def step_with_threads(subject: Subject) -> float:
    """Step over and refresh, with 200 idle threads"""
    with subject.debug("Loop", "200") as session:
        return statistics.median(_step_through_loop(session))


def false_condition(subject: Subject) -> float:
    """One hit whose condition is false"""
    with subject.debug("Loop") as session:
        session.set_breakpoints({"line": "count", "condition": "n % 999 == 0"})
        session.resume()
        start = now_ms()
        stop = session.resume()
        elapsed = now_ms() - start
        expect(stop.locals["n"], "999")
    return elapsed / 999


def many_breakpoints(subject: Subject) -> float:
    """Setting 1,000 breakpoints"""
    with subject.debug("Long") as session:
        session.run_to(1)
        start = now_ms()
        breakpoints = session.set_breakpoints(*range(3, 2003, 2))
        elapsed = now_ms() - start
        expect(sum(each.verified for each in breakpoints), 1000)
    return elapsed


def many_assemblies(subject: Subject, count: int = 200, *args: str) -> float:
    """Adapter spawned to a breakpoint, after the program has loaded 200 assemblies"""
    library = subject.build("Long").read_bytes()
    ours, theirs = (".exe.mdb", ".dll.mdb") if subject.format == "mdb" else (".pdb", ".pdb")
    symbols = subject.build("Long").with_suffix(ours).read_bytes()
    subject.build("Loader")
    for number in range(count):
        copy = subject.build_folder / f"L{number:03}.dll"
        copy.write_bytes(library.replace(b"\0Long\0", b"\0L%03d\0" % number))
        copy.with_suffix(theirs).write_bytes(symbols)
    start = now_ms()
    with subject.debug("Loader", str(count), *args) as session:
        stop = session.run_to("loaded")
        elapsed = now_ms() - start
        expect(stop.locals["distinct"], str(count))
    return elapsed


def two_assemblies(subject: Subject) -> float:
    """the same with two"""
    return many_assemblies(subject, 2)


def many_used_assemblies(subject: Subject) -> float:
    """Adapter spawned to a breakpoint, after the program has called into 200 assemblies one by one"""
    return many_assemblies(subject, 200, "call")


def two_used_assemblies(subject: Subject) -> float:
    """the same with two"""
    return many_assemblies(subject, 2, "call")


def evaluate(subject: Subject) -> float:
    """Evaluate order.Total * 2 + sizes[1] + names.Count + n"""
    total = "order.Total" if subject.has_agent else "order.Id * 3"
    with subject.debug("Data") as session:
        stop, times = session.run_to("ready"), []
        for _ in range(50):
            start = now_ms()
            value = stop.evaluate(f"{total} * 2 + sizes[1] + names.Count + n").value
            times.append(now_ms() - start)
            expect(value, "38")
    return statistics.median(times)


def page(name: str, last: bool, word: str, subject: Subject) -> float:
    with subject.debug("Data") as session:
        variable = session.run_to("ready")[name]
        start = now_ms()
        if variable.length:
            rows = variable.page(variable.length - 100 if last else 0, 100)
        else:
            rows = _first_range(variable)
        elapsed = now_ms() - start
        expect(len(rows), 100)
        # Adapters differ in how they write an object or a pair.
        shown = rows[-1].members.get("Id", rows[-1].value)
        expect(word if word in re.findall(r"\w+", shown) else shown, word)
    return elapsed


def _first_range(variable: Variable) -> list[Variable]:
    """An adapter with no paging nests ranges, such as [0..99], which are opened one by one."""
    rows = variable.children()
    return _first_range(rows[0]) if rows and ".." in rows[0].name else rows[:100]


def _paging(what: str, name: str, word: str, goal: float = 0, last: bool = False) -> Workload:
    measure = partial(page, name, last, word)
    measure.__doc__ = f"{'Last' if last else 'First'} 100 rows of {what}"
    return Workload(measure, baselines.idle_requests, goal)


def _step_through_loop(session: Session, variables: int = 7) -> list[float]:
    # Compilers differ in how many steps a turn takes.
    times: list[float] = []
    turns = 0
    session.run_to("count")
    for _ in range(STEPS):
        start = now_ms()
        stop = session.next()
        values = refresh(stop)
        times.append(now_ms() - start)
        if stop.marker == "count":
            turns += 1
            expect((len(values), values["n"]), (variables, str(turns)))
    expect(turns >= STEPS // 7, True)
    return times


_NATIVE = ("native", "lldb")
_NO_ENGINE = ("",)

WORKLOADS = {
    "first-stop": Workload(first_stop, baselines.plain_run("Loop"), 2.5),
    "first-stop-mcs": Workload(first_stop_in_mcs, plain_mcs, 2),
    "step": Workload(step, bare_wire.step, 20),
    "step-threads": Workload(step_with_threads, bare_wire.step_with_threads, 15),
    "evaluate": Workload(evaluate, baselines.idle_requests, 20),
    "list": _paging("a List of 1,000 objects", "orders", "99", 100),
    "array": _paging("an int[1000000]", "numbers", "99", 10),
    "dictionary": _paging("a 100,000-entry Dictionary", "table", "v99", 300),
    "deep": Workload(deep_stack, bare_wire.deep_hit, 1),
    "output": Workload(output, baselines.plain_run("Chatty"), 3),
    "false-condition": Workload(false_condition, bare_wire.hit, 30, peer_measure=evaluate),
    "memory": Workload(memory, baselines.idle_memory, 2, "MB"),
    "dictionary-end": _paging("a 100,000-entry Dictionary", "table", "v99999", last=True),
    "breakpoints": Workload(many_breakpoints, baselines.idle_requests),
    "assemblies": Workload(many_assemblies, two_assemblies),
    "assemblies-used": Workload(many_used_assemblies, two_used_assemblies),
    "methods": Workload(many_methods, baselines.plain_run("Many"), engines=_NATIVE),
    "methods-pending": Workload(many_methods_pending, baselines.plain_run("Many"), engines=_NATIVE),
    "step-c": Workload(step_in_c, baselines.idle_requests, engines=("mixed", *_NATIVE)),
    "stacks": Workload(*stacks.measures(6), engines=_NO_ENGINE),
    "stacks-threads": Workload(*stacks.measures(200), engines=_NO_ENGINE),
    "stacks-pause": Workload(*stacks.measures(200, pause=True), engines=_NO_ENGINE),
}
