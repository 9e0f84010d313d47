"""What the `debug` fixture gives a scenario, and the marks that narrow where it runs.

A scenario runs on every engine, symbol format and runtime unless it is marked:

    @only(engine="native")      # any of engine, format and runtime; a value or a tuple of them
    @each_engine                # what depends on neither format nor runtime
    @once                       # what depends on none of the three

The native engine runs on gdb and, under the name "lldb", on lldb. To save time lldb gets only the first
format and runtime that a scenario allows, unless MONO_DAP_ALL_LLDB is set.
"""

import itertools
import os
import signal
from typing import NamedTuple

import pytest

from mono_dap.engine.errors import DebugError
from mono_dap.engine.native.backend.starting import find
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
    found = [Combination(*each) for each in itertools.product(*axes.values())]
    on_lldb = [each._replace(engine="lldb") for each in found if each.engine == "native"]
    return found + (on_lldb if os.environ.get("MONO_DAP_ALL_LLDB") else on_lldb[:1])


def native_debugger(kind):
    """The path of gdb or of lldb, whatever version its name carries."""
    try:
        return find(kind, None)[1]
    except DebugError:
        return toolchain.missing(f"{kind} is not on PATH; scripts/test installs it.")


class Debug:
    """Starts sessions for one combination, and checks them all when the test ends."""

    def __init__(self, combination):
        engine, self.format, self.runtime = combination
        self.engine, self.debugger = ("native", "lldb") if engine == "lldb" else (engine, "gdb")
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
        chosen = {"engine": self.engine, "runtimeExecutable": toolchain.runtime(self.runtime)}
        if self.engine == "native":
            native_debugger(self.debugger)
        if self.debugger == "lldb":
            chosen["nativeDebugger"] = "lldb"
        return chosen | options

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
