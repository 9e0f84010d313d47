"""The waits that a user feels. A function's docstring is its description in the report."""

import statistics
from collections.abc import Callable
from typing import NamedTuple

from benchmarks import baselines
from benchmarks.measures import adapter_pid, expect, now_ms, peak_megabytes
from benchmarks.subject import Subject
from mono_dap.harness import Session, Stop

TURNS = 30
STEPS_PER_TURN = 7


class Workload(NamedTuple):
    measure: Callable[[Subject], float]
    baseline: Callable[[Subject], float]
    unit: str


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
    "memory": Workload(memory, baselines.idle_memory, "MB"),
}
