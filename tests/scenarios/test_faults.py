"""Real faults, at each stage of each kind of session.

Whatever happens, each request is answered, `terminated` comes once, the adapter leaves by itself, nothing
that it started is left, and a program that it attached to runs on with no breakpoint in it.

A spread of the cases runs by default, and all of them if MONO_DAP_ALL_FAULTS is set.
"""

import itertools
import os
import select
import signal
import socket
import subprocess
import tempfile
import threading
from contextlib import ExitStack, suppress
from pathlib import Path

import pytest

from mono_dap.harness import AdapterGone, RequestFailed
from mono_dap.harness.markers import line_of
from tests.support import toolchain
from tests.support.agents import free_port
from tests.support.debugging import events, native_debugger, once
from tests.support.processes import ends, wait_for_idle_agent

SOURCE = toolchain.PROGRAMS / "Faulty.cs"

# How the session begins, its engine, and its native debugger.
SETUPS = {
    "soft": ("launch", "soft", None),
    "mixed": ("launch", "mixed", "gdb"),
    "gdb": ("launch", "native", "gdb"),
    "lldb": ("launch", "native", "lldb"),
    "port": ("port", "soft", None),
    "port_mixed": ("port", "mixed", "gdb"),
    "pid_gdb": ("processId", "native", "gdb"),
    "pid_lldb": ("processId", "native", "lldb"),
    "terminal_soft": ("terminal", "soft", None),
    "terminal_mixed": ("terminal", "mixed", "gdb"),
    "terminal_gdb": ("terminal", "native", "gdb"),
    "terminal_lldb": ("terminal", "native", "lldb"),
}
LAUNCHES = ("launch", "terminal")
STAGES = ("starting", "running", "stopped", "frozen", "calling", "detaching")
"""Frozen is a native stop in a session that has an agent too."""
OWN_DOING = ("exit", "crash", "overflow")
FAULTS = {
    **{line: lambda trial, line=line: trial.say(line) for line in OWN_DOING},
    "killed": lambda trial: kill(trial.pid),
    "debugger_dies": lambda trial: kill(trial.debugger),
    "debugger_stalls": lambda trial: os.kill(trial.debugger, signal.SIGSTOP),
    "socket_drops": lambda trial: trial.relay.drop(),
    "socket_stalls": lambda trial: trial.relay.stall(),
    "stdin_closed": lambda trial: trial.hang_up(trial.client.transport.writer),
    "stdout_closed": lambda trial: trial.hang_up(trial.client.transport.reader),
    "unread": lambda trial: trial.stop_reading(),
    "sigterm": lambda trial: trial.adapter.terminate(),
    "sigkill": lambda trial: trial.adapter.kill(),
    "terminal_closes": lambda trial: trial.terminal.close(),
}
FATAL = (*OWN_DOING, "killed", "terminal_closes")
ENDS_ADAPTER = ("stdin_closed", "stdout_closed", "unread", "sigterm", "sigkill")
STALLS = ("debugger_stalls", "socket_stalls")
UNHEARD = ("stdout_closed", "unread", "sigkill")


def is_possible(setup, stage, fault):
    how, engine, debugger = SETUPS[setup]
    return not (
        (stage == "frozen" and engine != "mixed")
        or (stage == "calling" and engine == "native")
        or (fault in OWN_DOING and stage in ("stopped", "frozen"))
        or (fault.startswith("debugger") and not debugger)
        or (fault == "debugger_stalls" and (how not in LAUNCHES or stage == "detaching"))
        or (fault.startswith("socket") and setup != "port")
        or (fault == "terminal_closes" and how != "terminal")
        or (fault in ("overflow", "unread") and how == "terminal")
    )


CASES = [case for case in itertools.product(SETUPS, STAGES, FAULTS) if is_possible(*case)]
IN_TERMINALS = [setup for setup, (how, _, _) in SETUPS.items() if how == "terminal"]
# What ends a launch while the editor has yet to answer runInTerminal.
ENDINGS = {
    "refused": lambda trial: trial.answer_terminal(success=False, message="No terminal today."),
    "cancel": lambda trial: trial.client.send("cancel", {"requestId": trial.launch}),
    "disconnect": lambda trial: trial.client.send("disconnect", {}),
    **{fault: FAULTS[fault] for fault in ("stdin_closed", "sigterm", "sigkill")},
}
UNANSWERED = list(itertools.product(IN_TERMINALS, ("unopened", "opened"), ENDINGS))
SUSPENDED = list(itertools.product(IN_TERMINALS, ("disconnect", "sigterm", "sigkill")))
ALL_FAULTS = os.environ.get("MONO_DAP_ALL_FAULTS")
if not ALL_FAULTS:
    CASES = [case for case in CASES if case[0] not in IN_TERMINALS][::17]
    CASES += [
        ("terminal_soft", "stopped", "terminal_closes"),
        ("terminal_mixed", "frozen", "sigkill"),
        ("terminal_gdb", "stopped", "debugger_dies"),
    ]
    UNANSWERED = [("terminal_soft", "opened", "refused"), ("terminal_gdb", "unopened", "sigterm")]
    SUSPENDED = [("terminal_soft", "sigkill")]


def kill(pid):
    with suppress(ProcessLookupError):
        os.kill(pid, signal.SIGKILL)


class Relay:
    """The network between the adapter and the agent."""

    def __init__(self, port, stack):
        self._listener = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
        self.port = self._listener.getsockname()[1]
        self._agent = stack.enter_context(socket.create_connection(("127.0.0.1", port)))
        self._flows = threading.Event()
        self._flows.set()
        stack.callback(self.drop)
        threading.Thread(target=self._carry, daemon=True).start()

    def _carry(self):
        with suppress(OSError, ValueError), self._listener.accept()[0] as client:
            other = {client: self._agent, self._agent: client}
            for each in other:
                each.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while data := (side := select.select(list(other), [], [])[0][0]).recv(65536):
                self._flows.wait()
                other[side].sendall(data)
        self.drop()

    def stall(self):
        self._flows.clear()

    def flow(self):
        self._flows.set()

    def drop(self):
        with suppress(OSError):
            self._agent.shutdown(socket.SHUT_RDWR)
        self._flows.set()


class Terminal:
    """The editor's terminal. Closing it hangs up on what runs there."""

    def __init__(self, stack):
        self._stack = stack
        editors, self._programs = os.openpty()
        self.screen = stack.enter_context(open(editors, "r+b", buffering=0))  # noqa: SIM115
        stack.callback(os.close, self._programs)
        self.launcher = None

    def run(self, request):
        stdio = dict.fromkeys(("stdin", "stdout", "stderr"), self._programs)
        command = ["setsid", "--ctty", *request["args"]]
        self.launcher = subprocess.Popen(
            command, cwd=request["cwd"], env=os.environ | {"TERM": "dumb"}, **stdio
        )
        self._stack.callback(self.launcher.wait)
        self._stack.callback(self.launcher.kill)
        return {}

    def close(self):
        self.screen.close()

    def assert_left_quietly(self):
        assert ends(self.launcher.pid)
        os.set_blocking(self.screen.fileno(), False)
        assert b"Traceback" not in (self.screen.readall() or b"")


class Trial:
    def __init__(self, debug, setup, folder, stack, *, answers_terminal=True):
        self.how, engine, debugger = SETUPS[setup]
        self.session = debug.adapter(SOURCE)
        self.client = self.session.client
        self.adapter = self.client.transport.process
        self.program = self.relay = self.debugger = self.call = self.terminal = self._screen = None
        self._heard = b""
        os.mkfifo(fifo := folder / "input")
        self._input = stack.enter_context(fifo.open("r+b", buffering=0))
        options = {"engine": engine}
        if debugger:
            native_debugger(debugger)
            options["nativeDebugger"] = debugger
        runtime, assembly = toolchain.runtime(debug.runtime), debug.build(SOURCE.name)
        if self.how in LAUNCHES:
            options |= {"program": assembly, "runtimeExecutable": runtime, "cwd": folder}
            if self.how == "terminal":
                self.terminal = Terminal(stack)
                self._input = self._screen = self.terminal.screen
                self.client.handlers["runInTerminal"] = self.terminal.run
                options["console"] = "integratedTerminal"
            else:
                options["stdinFile"] = fifo
            if not answers_terminal:
                self._await_terminal_request(options)
                return
            self.session.launch(**options)
            self.client.wait_until(lambda: self.session.process_id, "the process")
            self.pid = self.session.process_id
            return
        port = free_port()
        agent = f"--debugger-agent=transport=dt_socket,address=127.0.0.1:{port},server=y,suspend=n"
        flag, settings = (
            (agent, "") if self.how == "port" else ("--debug=mdb-optimizations", ",gen-seq-points")
        )
        self.program = stack.enter_context(
            subprocess.Popen(
                [runtime, flag, assembly],
                stdin=self._input,
                stdout=subprocess.PIPE,
                bufsize=0,
                cwd=folder,
                env=os.environ | {"MONO_DEBUG": "no-gdb-backtrace" + settings},
            )
        )
        stack.callback(self.program.kill)
        self.pid, self._screen = self.program.pid, self.program.stdout
        self.hear("name> ")
        if self.how == "processId":
            self.session.attach(processId=self.pid, **options)
            return
        # The native debugger finds its process by the socket, so only a plain session can be relayed.
        if not debugger:
            self.relay = Relay(port, stack)
        self.session.attach(port=self.relay.port if self.relay else port, timeout=3, **options)

    def _await_terminal_request(self, options):
        asked = []
        self.client._answer = lambda *request: asked.append(request)
        self.session.initialize()
        self.launch = self.client.send("launch", options)
        self.client.wait_until(lambda: asked, "runInTerminal")
        ((_, self._terminal_seq, self.terminal_request),) = asked

    def answer_terminal(self, **outcome):
        response = {"type": "response", "request_seq": self._terminal_seq, "command": "runInTerminal"}
        self.client._post(response | outcome)

    def say(self, line):
        self._input.write(line.encode() + b"\n")

    def hear(self, text):
        if not self._screen:
            self.session.wait_output(text)
        while self._screen and text.encode() not in self._heard:
            assert select.select([self._screen], [], [], 10)[0], f"No {text!r} in {self._heard}"
            data = self._screen.read(4096)
            assert data, f"The program ended with {self.program.wait()} before {text!r}: {self._heard}"
            self._heard += data

    def debugger_pid(self):
        while True:
            for pid in Path(f"/proc/{self.adapter.pid}/task/{self.adapter.pid}/children").read_text().split():
                with suppress(OSError):
                    if Path(f"/proc/{pid}/comm").read_text().startswith(("gdb", "lldb")):
                        return int(pid)
            assert not ends(self.adapter.pid, 0.005)

    def hang_up(self, fd):
        """Closes our end of a pipe, and keeps its number taken."""
        with open(os.devnull, "r+b") as nothing:
            os.dup2(nothing.fileno(), fd)
        self.client.send("threads")

    def stop_reading(self):
        """The adapter's answers fill the pipe, and then the editor gives up on it."""
        os.set_blocking(self.client.transport.writer, True)
        for _ in range(8):
            self.client.send("x" * 30_000)
        self.client.send("disconnect", {})

    def reach(self, stage):
        session = self.session
        if stage == "starting":
            return
        (breakpoint,) = session.set_breakpoints("answer")
        session.start()
        if self.how == "processId":
            session.wait_stop()
            session.start()
        self.client.wait_until(lambda: breakpoint.verified, "the breakpoint to bind")
        self.say("first")
        assert session.wait_stop().marker == "answer"
        frame = session.stop.top.id
        if stage == "running":
            session.start()
            self.hear("got first")
        elif stage == "frozen":
            session.next(granularity="instruction")
        elif stage == "calling":
            call = {"expression": 'Obey("calling")', "frameId": frame, "context": "repl"}
            self.call = self.client.send("evaluate", call)
            self.hear("calling")

    def keep_busy(self):
        """Requests that need the agent or the native debugger."""
        lines = [{"line": line_of(SOURCE, "answer")}, {"line": line_of(SOURCE, "answer") + 1}]
        self.client.send("threads")
        self.client.send("stackTrace", {"threadId": 1})
        self.client.send("setBreakpoints", {"source": {"path": SOURCE}, "breakpoints": lines})

    def run_to_the_end(self):
        """A crash may be shown as a stop first."""
        while not self.session.ended:
            self.client.wait_until(lambda: self.session.ended or self.client.has_event("stopped"), "the end")
            if not self.session.ended:
                self.client.send(
                    "continue", {"threadId": self.client.wait_event("stopped")["body"]["threadId"]}
                )

    def read_the_rest(self):
        with suppress(AdapterGone):
            self.client.wait_until(lambda: False, "the adapter to leave")


@pytest.fixture
def temporary(debug, monkeypatch):
    """The adapter's TMPDIR. Its name is short, since a socket's path has a limit."""
    debug.build(SOURCE.name)
    with tempfile.TemporaryDirectory() as folder:
        monkeypatch.setenv("TMPDIR", folder)
        yield Path(folder)


@once
@pytest.mark.parametrize(("setup", "stage", "fault"), CASES)
def test_fault(debug, tmp_path, temporary, setup, stage, fault):
    with ExitStack() as stack:
        trial = Trial(debug, setup, tmp_path, stack)
        session, client = trial.session, trial.client
        client.timeout = 12
        trial.reach(stage)
        if fault.startswith("debugger"):
            trial.debugger = trial.debugger_pid()
        if stage == "detaching":
            client.send("disconnect", {"terminateDebuggee": fault in FATAL and trial.how in LAUNCHES})
        elif fault not in STALLS:
            trial.keep_busy()
        FAULTS[fault](trial)

        if stage != "detaching" and fault not in ENDS_ADAPTER:
            if fault in STALLS:
                trial.keep_busy()
                client.send("pause" if stage in ("starting", "running") else "next", {"threadId": 1})
            elif stage == "calling" and fault in OWN_DOING:
                # The call is aborted if that is possible, so the program gets a second chance.
                with pytest.raises(RequestFailed):
                    client.response(trial.call)
                trial.say(fault)
                client.send("continue", {"threadId": 1})
            elif stage == "starting":
                with suppress(RequestFailed):
                    session.start()
            has_begun = not any(
                each.get("command") in ("launch", "attach") and each.get("success") is False
                for _, each in client.transcript
            )
            if fault not in STALLS and has_begun:
                trial.run_to_the_end()
            client.send("disconnect", {})
        if fault not in UNHEARD:
            trial.read_the_rest()
            check_conversation(session, reads_all=stage != "detaching" and fault != "sigterm")
        assert trial.adapter.wait(12) == (-signal.SIGKILL if fault == "sigkill" else 0)

        if trial.relay:
            trial.relay.drop()
        if fault in FATAL:
            assert ends(trial.pid)
        elif trial.program:
            trial.say("")
            trial.say("second")
            trial.hear("got second")
            wait_for_idle_agent(trial.pid)
            trial.say("quit")
            trial.say("quit")
            assert trial.program.wait(10) == 7
        elif stage == "detaching":
            # A launched program may have got away or not, but must not be left stuck.
            trial.say("quit")
            assert ends(trial.pid)
        else:
            assert ends(trial.pid)
        if trial.terminal and fault != "terminal_closes":
            trial.terminal.assert_left_quietly()
    assert not list(temporary.iterdir())


@once
@pytest.mark.parametrize(("setup", "terminal", "ending"), UNANSWERED)
def test_launch_ends_while_the_editor_owes_a_terminal(debug, tmp_path, temporary, setup, terminal, ending):
    with ExitStack() as stack:
        trial = Trial(debug, setup, tmp_path, stack, answers_terminal=False)
        if terminal == "opened":
            trial.terminal.run(trial.terminal_request)
        ENDINGS[ending](trial)
        if ending != "sigkill":
            with pytest.raises(
                RequestFailed, match="No terminal today" if ending == "refused" else "cancelled"
            ):
                trial.client.response(trial.launch)
            if ending in ("refused", "cancel"):
                trial.client.send("disconnect", {})
            trial.read_the_rest()
            check_conversation(trial.session, reads_all=ending != "sigterm")
            assert not list(temporary.iterdir())
        assert trial.adapter.wait(12) == (-signal.SIGKILL if ending == "sigkill" else 0)
        if terminal == "unopened":
            trial.terminal.run(trial.terminal_request)
        trial.hear("the debugging session is over")
        trial.terminal.assert_left_quietly()


@once
@pytest.mark.parametrize(("setup", "ending"), SUSPENDED)
def test_program_that_was_suspended_in_its_terminal_dies_with_us(debug, tmp_path, setup, ending):
    with ExitStack() as stack:
        trial = Trial(debug, setup, tmp_path, stack)
        trial.reach("running")
        # What Ctrl-Z does under a shell.
        os.killpg(trial.terminal.launcher.pid, signal.SIGSTOP)
        os.waitid(os.P_PID, trial.terminal.launcher.pid, os.WSTOPPED)
        ENDINGS[ending](trial)
        assert trial.adapter.wait(12) == (-signal.SIGKILL if ending == "sigkill" else 0)
        assert ends(trial.pid)
        trial.terminal.assert_left_quietly()


if ALL_FAULTS:  # Each takes a minute.

    @once
    @pytest.mark.parametrize(("answers", "reason"), [(False, "did not answer"), (True, "did not start")])
    def test_terminal_that_never_comes_is_given_up(debug, tmp_path, temporary, answers, reason):
        with ExitStack() as stack:
            trial = Trial(debug, "terminal_gdb", tmp_path, stack, answers_terminal=False)
            debugger = trial.debugger_pid()
            if answers:
                trial.answer_terminal(success=True)
            with pytest.raises(RequestFailed, match=reason):
                trial.client.response(trial.launch, timeout=90)
            assert ends(debugger)
            assert not list(temporary.iterdir())


@once
def test_requests_to_a_stalled_agent_are_refused_and_the_session_outlasts_it(debug, tmp_path):
    with ExitStack() as stack:
        trial = Trial(debug, "port", tmp_path, stack)
        trial.reach("stopped")
        frame = trial.session.stop.top.id
        trial.relay.stall()
        lines = [{"line": line_of(SOURCE, "answer") + 1}]
        for seq in (
            trial.client.send("evaluate", {"expression": "line", "frameId": frame}),
            trial.client.send("setBreakpoints", {"source": {"path": SOURCE}, "breakpoints": lines}),
        ):
            with pytest.raises(RequestFailed, match="has not answered for 30 s"):
                trial.client.response(seq, timeout=60)
        trial.relay.flow()
        trial.session.set_breakpoints()
        trial.say("quit")
        assert trial.session.finish() == 7


def check_conversation(session, *, reads_all):
    messages = [message for _, message in session.client.transcript]
    asked = {each["seq"]: each["command"] for each in messages if each["type"] == "request"}
    answered = {each["request_seq"]: each for each in messages if each["type"] == "response"}
    # An adapter that is told to leave need not read on, but it answers all that it has read.
    last = max(asked if reads_all else answered)
    if "disconnect" not in asked.values() and reads_all:
        last -= 1  # What followed the closing of its input.
    assert [name for seq, name in asked.items() if seq <= last and seq not in answered] == []
    has_begun = any(each["command"] in ("launch", "attach") and each["success"] for each in answered.values())
    assert len(events(session, "terminated")) == has_begun
