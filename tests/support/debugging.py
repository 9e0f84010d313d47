"""What the `debug` fixture gives a scenario, and the marks that narrow where it runs.

A scenario runs on every engine, symbol format and runtime unless it is marked:

    @only(engine="native")      # any of engine, format and runtime; a value or a tuple of them
    @each_engine                # what depends on neither format nor runtime
    @once                       # what depends on none of the three
"""

import itertools
import signal
from typing import NamedTuple

import pytest

from mono_dap.harness import MONO_DAP, Session
from tests.support import protocol, toolchain

ENGINES = ("soft", "native")

only = pytest.mark.only
each_engine = only(format="mdb", runtime="6.8")
once = only(engine="soft", format="mdb", runtime="6.8")


class Combination(NamedTuple):
    engine: str
    format: str
    runtime: str


def combinations(**allowed):
    """Every combination whose engine, format and runtime are among those allowed."""
    axes = {"engine": ENGINES, "format": toolchain.FORMATS, "runtime": toolchain.RUNTIMES}
    for axis, values in allowed.items():
        values = (values,) if isinstance(values, str) else values
        assert set(values) <= set(axes[axis]), f"No such {axis}: {values}"
        axes[axis] = values
    return [Combination(*each) for each in itertools.product(*axes.values())]


class Debug:
    """Starts sessions for one combination, and checks them all when the test ends."""

    def __init__(self, combination):
        self.engine, self.format, self.runtime = combination
        self._sessions = []

    def __call__(self, source, *, flags=(), **options):
        """Compiles a program and launches it, held until the session lets it go. `options` are launch's."""
        options = {"program": self.build(source, flags=flags)} | options
        return self.adapter(source).launch(**self.options(**options))

    def build(self, sources, **how):
        """Compiles with this combination's symbol format."""
        return toolchain.compile_csharp(sources, self.format, **how)

    def options(self, **options):
        """Launch options that choose this combination's engine and runtime."""
        if self.engine == "native":
            toolchain.tool("gdb")
        return {"engine": self.engine, "runtimeExecutable": toolchain.runtime(self.runtime)} | options

    def adapter(self, source=None, command=MONO_DAP):
        """A session in which nothing has been said yet."""
        session = Session.spawn(command, source=source and toolchain.PROGRAMS / source, timeout=20)
        self._sessions.append(session)
        return session

    def close(self):
        problems = []
        for session in self._sessions:
            transport = session.client.transport
            was_running = transport.process.poll() is None
            session.close()
            # pytest shows this only if the test fails.
            print(session.client.tail(200), transport.stderr, sep="\n")
            problems += protocol.violations(session.client.transcript)
            # A test that expects a refusal must not be satisfied by a crash.
            said = (str(message) for _, message in session.client.transcript)
            problems += [text for text in said if "Internal error in mono-dap" in text]
            if "Traceback" in transport.stderr:
                problems.append(f"The adapter printed a traceback:\n{transport.stderr}")
            if was_running and transport.process.returncode == -signal.SIGKILL:
                problems.append("The adapter did not exit after disconnect.")
        if problems:
            pytest.fail("\n".join(problems), pytrace=False)


def events(session, *names):
    """The events of these names that a session has read, as (name, body), in order."""
    messages = (message for _, message in session.client.transcript)
    return [(each["event"], each.get("body")) for each in messages if each.get("event") in names]


def assert_methods(frames, *methods):
    """Asserts that the frames are calls of these methods, each given as `Type.Method`."""
    names = [frame.name for frame in frames]
    assert len(names) == len(methods), names
    assert all(f"{method}(" in name for method, name in zip(methods, names, strict=True)), names


def assert_explains(message, *words):
    """Asserts that an error is one short line for people, holding each of the words."""
    assert message and "\n" not in message and len(message) < 500, message
    assert "Traceback" not in message and "Errno" not in message, message
    assert all(word.lower() in message.lower() for word in words), f"{words} should be in: {message}"
