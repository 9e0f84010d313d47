"""Runs each workload in alternation with its baseline or another adapter; prints medians and their ratio."""

import argparse
import shlex
import shutil
import statistics
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

from benchmarks.measures import Unavailable, WrongAnswer
from benchmarks.subject import COMPILERS, ENGINES, Subject, find_tool
from benchmarks.workloads import WORKLOADS, Workload
from mono_dap.harness import HarnessError


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    add = parser.add_argument
    add("names", nargs="*", metavar="NAME", help=f"of {', '.join(WORKLOADS)} (default: all)")
    add(
        "--engine", choices=ENGINES, action="append", help="repeatable (default: soft; native too if no peer)"
    )
    add("--runtime", default="mono", metavar="PATH", help="the mono executable")
    add("--format", choices=COMPILERS, default="mdb", help="mdb from mcs (default), or pdb from csc")
    add("--peer", type=shlex.split, metavar="COMMAND", help="an adapter to compare with")
    add("--rounds", type=int, default=5, metavar="N", help="(default: 5)")
    options = parser.parse_args()
    if unknown := [name for name in options.names if name not in WORKLOADS]:
        parser.error(f"There is no workload {unknown[0]}; choose from {', '.join(WORKLOADS)}.")
    if options.rounds < 1:
        parser.error("--rounds must be at least 1.")
    if options.peer is not None and not (options.peer and shutil.which(options.peer[0])):
        parser.error("--peer must be a command that starts an adapter on its standard input and output.")
    if not (runtime := shutil.which(options.runtime)):
        parser.error(f"{options.runtime} was not found; scripts/demo installs what is needed.")
    options.runtime = str(Path(runtime).absolute())
    if not find_tool(compiler := COMPILERS[options.format][0], options.runtime):
        parser.error(f"--format={options.format} needs {compiler}, beside the runtime or on PATH.")
    options.engine = options.engine or (["soft"] if options.peer else ["soft", "native"])
    options.names = options.names or [
        name for name, each in WORKLOADS.items() if each.goal or not options.peer
    ]
    return options


def main() -> None:
    options = parse_options()
    all_right = True
    with tempfile.TemporaryDirectory() as folder:
        base = Subject("soft", options.runtime, Path(folder), format=options.format)
        for name in options.names:
            workload = WORKLOADS[name]
            peer = base._replace(adapter=options.peer) if options.peer and workload.goal else None
            print(f"{name}: {workload.measure.__doc__}")
            if not peer:
                print(f"  baseline: {workload.baseline.__doc__}")
            elif workload.peer_measure:
                print(f"  peer: {workload.peer_measure.__doc__}")
            for engine in [each for each in options.engine if each in workload.engines] or workload.engines[
                :1
            ]:
                try:
                    result = compare(workload, base._replace(engine=engine), peer, options.rounds)
                except Unavailable as error:
                    result = f"skipped: {error}"
                except (HarnessError, WrongAnswer) as error:
                    result, all_right = f"FAILED: {error}", False
                print(f"  {engine:8}{result}", flush=True)
    if not all_right:
        sys.exit("A workload failed; its reason is above.")


def compare(workload: Workload, subject: Subject, peer: Subject | None, rounds: int) -> str:
    unit, measure = workload.unit, partial(workload.measure, subject)
    if not peer:
        ours, baseline = medians(rounds, measure, partial(workload.baseline, subject))
        return f"{ours:8.2f} {unit}   baseline {baseline:8.2f} {unit}   {ours / baseline:7.2f}x the baseline"
    ours, theirs = medians(rounds, measure, partial(workload.peer_measure or workload.measure, peer))
    verdict = f"goal {workload.goal:g}x{'' if theirs / ours >= workload.goal else ', SHORT'}"
    return f"{ours:8.2f} {unit}   peer {theirs:8.2f} {unit}   {theirs / ours:7.2f}x better ({verdict})"


def medians(rounds: int, *measures: Callable[[], float]) -> list[float]:
    results = [[measure() for measure in measures] for _ in range(rounds)]
    return list(map(statistics.median, zip(*results, strict=True)))


if __name__ == "__main__":
    main()
