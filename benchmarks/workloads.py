"""The waits that a user feels. A function's docstring is its description in the report."""

import statistics
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from benchmarks import baselines, stacks
from benchmarks.measures import adapter_pid, expect, now_ms, peak_megabytes
from benchmarks.subject import Subject
from mono_dap.harness import Session, Stop

TURNS = 30
STEPS_PER_TURN = 7


class Workload(NamedTuple):
    measure: Callable[[Subject], float]
    baseline: Callable[[Subject], float]
    unit: str
    has_engine: bool = True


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


def many_assemblies(subject: Subject, count: int = 200) -> float:
    """Adapter spawned to a breakpoint, after the program has loaded 200 assemblies"""
    library = subject.build("Long").read_bytes()
    symbols = subject.build("Long").with_suffix(".exe.mdb").read_bytes()
    subject.build("Loader")
    for number in range(count):
        copy = subject.build_folder / f"L{number:03}.dll"
        copy.write_bytes(library.replace(b"\0Long\0", b"\0L%03d\0" % number))
        copy.with_suffix(".dll.mdb").write_bytes(symbols)
    start = now_ms()
    with subject.debug("Loader", str(count)) as session:
        stop = session.run_to("loaded")
        elapsed = now_ms() - start
        expect(stop.locals["distinct"], str(count))
    return elapsed


def two_assemblies(subject: Subject) -> float:
    """the same with two"""
    return many_assemblies(subject, 2)


def evaluate(subject: Subject) -> float:
    """Evaluate order.Total * 2 + sizes[1] + names.Count + n"""
    total = "order.Total" if subject.engine == "soft" else "order.Id * 3"
    with subject.debug("Data") as session:
        stop, times = session.run_to("ready"), []
        for _ in range(50):
            start = now_ms()
            value = stop.evaluate(f"{total} * 2 + sizes[1] + names.Count + n").value
            times.append(now_ms() - start)
            expect(value, "38")
    return statistics.median(times)


def page(name: str, last: bool, ending: str, subject: Subject) -> float:
    with subject.debug("Data") as session:
        variable = session.run_to("ready")[name]
        start = now_ms()
        rows = variable.page((variable.length or 0) - 100 if last else 0, 100)
        elapsed = now_ms() - start
        expect((len(rows), rows[-1].value.endswith(ending)), (100, True))
    return elapsed


def _paging(what: str, name: str, ending: str, last: bool = False) -> Workload:
    measure = partial(page, name, last, ending)
    measure.__doc__ = f"{'Last' if last else 'First'} 100 rows of {what}"
    return Workload(measure, baselines.idle_requests, "ms")


def _step_through_loop(session: Session) -> list[float]:
    times = []
    session.run_to("count")
    for turn in range(1, TURNS + 1):
        for _ in range(STEPS_PER_TURN):
            start = now_ms()
            stop = session.next()
            values = refresh(stop)
            times.append(now_ms() - start)
        expect((stop.marker, len(values), values["n"]), ("count", 7, str(turn)))
    return times


WORKLOADS = {
    "first-stop": Workload(first_stop, baselines.plain_run, "ms"),
    "step": Workload(step, baselines.idle_requests, "ms"),
    "step-threads": Workload(step_with_threads, baselines.idle_requests, "ms"),
    "false-condition": Workload(false_condition, baselines.idle_requests, "ms"),
    "breakpoints": Workload(many_breakpoints, baselines.idle_requests, "ms"),
    "assemblies": Workload(many_assemblies, two_assemblies, "ms"),
    "evaluate": Workload(evaluate, baselines.idle_requests, "ms"),
    "list": _paging("a List of 1,000 objects", "orders", "Order}"),
    "array": _paging("an int[1000000]", "numbers", "99"),
    "dictionary": _paging("a 100,000-entry Dictionary", "table", "v99]}"),
    "dictionary-end": _paging("a 100,000-entry Dictionary", "table", "v99999]}", last=True),
    "stacks": Workload(*stacks.measures(6), "ms", has_engine=False),
    "stacks-threads": Workload(*stacks.measures(200), "ms", has_engine=False),
    "stacks-pause": Workload(*stacks.measures(200, pause=True), "ms", has_engine=False),
    "memory": Workload(memory, baselines.idle_memory, "MB"),
}
