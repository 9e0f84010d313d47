"""Clocks and scales, and the check that keeps a fast wrong answer from counting."""

import shutil
import time
from pathlib import Path

from mono_dap.harness import Client
from mono_dap.harness.transport import ProcessTransport


class WrongAnswer(Exception):
    pass


class Unavailable(Exception):
    """This machine lacks something that a workload needs."""


def expect(actual: object, expected: object) -> None:
    if actual != expected:
        raise WrongAnswer(f"Expected {expected!r}, but the answer was {actual!r}.")


def tool(name: str) -> str:
    if not (path := shutil.which(name)):
        raise Unavailable(f"{name} is not on PATH.")
    return path


def now_ms() -> float:
    return time.perf_counter() * 1000


def peak_megabytes(pid: int) -> float:
    """The most memory that a live process has had resident."""
    status = dict(line.split(":", 1) for line in Path(f"/proc/{pid}/status").read_text().splitlines())
    return int(status["VmHWM"].split()[0]) / 1024


def adapter_pid(client: Client) -> int:
    assert isinstance(client.transport, ProcessTransport)
    return client.transport.process.pid
