"""Runs each workload in alternation with its baseline, and prints their medians and ratio."""

import argparse
import shutil
import statistics
import sys
import tempfile
from pathlib import Path

from benchmarks.measures import WrongAnswer
from benchmarks.subject import Subject
from benchmarks.workloads import WORKLOADS, Workload
from mono_dap.harness import HarnessError

ENGINES = ("soft", "native")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"of {', '.join(WORKLOADS)} (default: all)")
    parser.add_argument("--engine", choices=ENGINES, help="(default: each)")
    parser.add_argument("--runtime", default="mono", metavar="PATH", help="the mono executable")
    parser.add_argument("--rounds", type=int, default=5, metavar="N", help="(default: 5)")
    options = parser.parse_args()
    engines = [options.engine] if options.engine else ENGINES
    if unknown := [name for name in options.names if name not in WORKLOADS]:
        parser.error(f"There is no workload {unknown[0]}; choose from {', '.join(WORKLOADS)}.")
    if options.rounds < 1:
        parser.error("--rounds must be at least 1.")
    for tool in (options.runtime, "mcs", *(["gdb"] if "native" in engines else [])):
        if not shutil.which(tool):
            parser.error(f"{tool} was not found; scripts/demo installs what is needed.")

    with tempfile.TemporaryDirectory() as folder:
        for name in options.names or WORKLOADS:
            workload = WORKLOADS[name]
            print(f"{name}: {workload.measure.__doc__}\n  baseline: {workload.baseline.__doc__}")
            for engine in engines if workload.has_engine else [""]:
                subject = Subject(engine, options.runtime, Path(folder))
                print(f"  {engine:8}{compare(workload, subject, options.rounds)}", flush=True)


def compare(workload: Workload, subject: Subject, rounds: int) -> str:
    pairs = [(workload.measure(subject), workload.baseline(subject)) for _ in range(rounds)]
    ours, baseline = map(statistics.median, zip(*pairs, strict=True))
    return f"{ours:8.2f} {workload.unit}   baseline {baseline:8.2f} {workload.unit}   {ours / baseline:6.1f}x"


if __name__ == "__main__":
    try:
        main()
    except (HarnessError, WrongAnswer) as error:
        sys.exit(str(error))
