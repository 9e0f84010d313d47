"""A debugging session, in the words of debugging.

`launch` or `attach` leaves the program held, so that breakpoints can be set. The first call that
needs it running (`run_to`, `resume`, `start`, `finish` and so on) lets it go.
"""

import contextlib
import os
import sys
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, Self

from mono_dap.harness.client import DEFAULT_TIMEOUT, Client, Json
from mono_dap.harness.errors import HarnessError, ProgramEnded
from mono_dap.harness.markers import StrPath, line_of
from mono_dap.harness.stop import Stop, Thread, list_threads

# -P keeps Python files in the user's folder from standing in for the adapter's imports.
MONO_DAP = (sys.executable, "-P", "-m", "mono_dap")

# A line number, a marker's name, or DAP's SourceBreakpoint with either as its "line".
Where = int | str | Json


class Breakpoint:
    """A breakpoint as the adapter last described it, in a response or an event. `raw` is that description."""

    def __init__(self, path: str, request: Json) -> None:
        self.path = path
        self.request = request
        self.requested_line: int = request["line"]
        self.raw: Json = {}
        self.ever_verified = False

    def update(self, description: Json) -> None:
        self.raw = description
        self.ever_verified |= self.verified

    @property
    def verified(self) -> bool:
        return bool(self.raw.get("verified"))

    @property
    def line(self) -> int:
        """Where it really is."""
        return self.raw.get("line") or self.requested_line

    @property
    def message(self) -> str | None:
        return self.raw.get("message")

    def __repr__(self) -> str:
        return f"<Breakpoint {self.path}:{self.requested_line} {self.raw}>"


class Session:
    """Debugs one program through a client, which it closes at the end of a `with` block.

    `source` is the file that lines are in unless a call names another. `on_output` is called with
    the category and text of each piece of output.
    """

    def __init__(
        self,
        client: Client,
        *,
        source: StrPath | None = None,
        on_output: Callable[[str, str], None] | None = None,
    ) -> None:
        self.client = client
        self.source = source
        self.capabilities: Json = {}
        self.stop: Stop | None = None
        self.process_id: int | None = None
        self.exit_code: int | None = None
        self.ended = False
        self._on_output = on_output
        self._output: defaultdict[str, list[str]] = defaultdict(list)
        self._release: Callable[[], None] | None = None
        self._breakpoints: dict[str, list[Breakpoint]] = {}
        self._being_set: dict[int, list[Breakpoint]] = {}
        self._by_id: dict[int, Breakpoint] = {}
        client.observers.append(self._observe)

    @classmethod
    def spawn(
        cls,
        adapter: Sequence[StrPath] = MONO_DAP,
        *,
        source: StrPath | None = None,
        on_output: Callable[[str, str], None] | None = None,
        cwd: StrPath | None = None,
        env: Mapping[str, str] | None = None,
        pass_fds: Sequence[int] = (),
        timeout: float = DEFAULT_TIMEOUT,
    ) -> Self:
        """Starts an adapter, by default mono-dap."""
        client = Client.spawn(adapter, cwd=cwd, env=env, pass_fds=pass_fds, timeout=timeout)
        return cls(client, source=source, on_output=on_output)

    def initialize(self, **arguments: Any) -> Json:
        """Returns the adapter's capabilities. Call it before `launch` to change what the client claims."""
        claims = {
            "clientID": "mono-dap-harness",
            "adapterID": "mono",
            "pathFormat": "path",
            "linesStartAt1": True,
            "columnsStartAt1": True,
            "supportsVariableType": True,
            "supportsVariablePaging": True,
            "supportsRunInTerminalRequest": "runInTerminal" in self.client.handlers,
        }
        self.capabilities = self.client.request("initialize", claims | arguments)
        return self.capabilities

    def launch(self, /, **options: Any) -> Self:
        """Takes the options of a launch.json. An adapter may keep its refusal until the program is let go."""
        return self._begin("launch", options)

    def attach(self, /, **options: Any) -> Self:
        """Like `launch`, for a program that is already running."""
        return self._begin("attach", options)

    def set_breakpoints(self, *places: Where, source: StrPath | None = None) -> list[Breakpoint]:
        """Replaces the breakpoints of one file."""
        path = self._path(source)
        return self._set(path, [_breakpoint(path, place) for place in places])

    def set_function_breakpoints(self, *functions: str | Json) -> list[Json]:
        """Replaces them all. Takes names or DAP's FunctionBreakpoints, and gives the adapter's answers."""
        wanted = [{"name": each} if isinstance(each, str) else each for each in functions]
        return list(self.client.request("setFunctionBreakpoints", {"breakpoints": wanted})["breakpoints"])

    def set_exception_filters(self, *filters: str, conditions: Mapping[str, str] | None = None) -> None:
        """Chooses which exceptions stop the program. `conditions` has more filters, each with a condition."""
        conditions = conditions or {}
        offered = [each["filter"] for each in self.capabilities.get("exceptionBreakpointFilters", ())]
        for name in (*filters, *conditions):
            if name not in offered:
                raise HarnessError(f"The adapter has no exception filter {name!r}; it offers {offered}.")
        options = [{"filterId": name, "condition": text} for name, text in conditions.items()]
        self.client.request("setExceptionBreakpoints", {"filters": filters, "filterOptions": options})

    def run_to(self, place: Where, source: StrPath | None = None) -> Stop:
        """Runs to a line by a temporary breakpoint. Stopping anywhere else first is an error."""
        path = self._path(source)
        kept, target = self._breakpoints.get(path, []), _breakpoint(path, place)
        self._set(path, [*kept, target])
        try:
            stop = self.resume()
        except ProgramEnded as error:
            why = "" if target.verified else f" The breakpoint there did not bind: {target.message}"
            message = f"{error.message} It never reached {place}.{why}"
            raise ProgramEnded(message, self.client.tail()) from None
        self._set(path, kept)
        if stop.line != target.line or os.path.realpath(stop.path or "") != os.path.realpath(path):
            raise HarnessError(f"On the way to {place}, the program stopped: {stop}.", self.client.tail())
        return stop

    def start(self) -> None:
        """Lets the program run, from its beginning or from a stop, and does not wait."""
        if self._release:
            release, self._release = self._release, None
            release()
        elif self.stop:
            self._move("continue")

    def resume(self) -> Stop:
        """Runs to the next stop."""
        self.start()
        return self.wait_stop()

    def next(self, **arguments: Any) -> Stop:
        """Steps over. Like the other steps, it takes more arguments for its request, such as `threadId`."""
        self._move("next", **arguments)
        return self.wait_stop()

    def step_in(self, **arguments: Any) -> Stop:
        self._move("stepIn", **arguments)
        return self.wait_stop()

    def step_out(self, **arguments: Any) -> Stop:
        self._move("stepOut", **arguments)
        return self.wait_stop()

    def pause(self) -> Stop:
        threads = self.threads()
        self.client.request("pause", {"threadId": threads[0].id if threads else 0})
        return self.wait_stop()

    def wait_stop(self, *, timeout: float | None = None) -> Stop:
        """Waits for the running program to stop, or raises ProgramEnded."""
        if stop := self._stop_or_end(timeout):
            return stop
        raise ProgramEnded(f"The program ended with exit code {self.exit_code}.", self.client.tail())

    def stops(self, *, timeout: float | None = None) -> Iterator[Stop]:
        """Runs the program to its end, giving each stop on the way."""
        while True:
            self.start()
            if not (stop := self._stop_or_end(timeout)):
                return
            yield stop

    def finish(self, *, timeout: float | None = None) -> int | None:
        """Runs to the end and gives the exit code, if the adapter tells it. A stop on the way is an error."""
        for stop in self.stops(timeout=timeout):
            raise HarnessError(f"On the way to its end, the program stopped: {stop}.", self.client.tail())
        return self.exit_code

    def restart(self, **options: Any) -> None:
        """Starts the program again, with new options if any are given, and does not wait."""
        self.client.request("restart", {"arguments": options} if options else {})
        self._leave_stop()

    def type(self, line: str) -> None:
        """Enters a line in the debug console, which is input for a program that is running."""
        self.client.request("evaluate", {"expression": line, "context": "repl"})

    def threads(self) -> list[Thread]:
        return list_threads(self.client)

    @property
    def output(self) -> str:
        """The program's standard output, as far as it has been read."""
        return self.output_of("stdout")

    def output_of(self, category: str) -> str:
        """The same for any category, such as "stderr" or the adapter's own "console"."""
        return "".join(self._output[category])

    def wait_output(self, text: str, *, timeout: float | None = None) -> None:
        """Waits until the program's standard output contains some text."""
        self.client.wait_until(lambda: text in self.output, f"the output {text!r}", timeout=timeout)

    def close(self) -> None:
        """Disconnects, if the adapter is still there to hear it, and hangs up."""
        self._on_output = None
        try:
            with contextlib.suppress(HarnessError):
                self.client.request("disconnect", {}, timeout=5)
        finally:
            self.client.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _begin(self, command: str, options: Json) -> Self:
        client = self.client
        if not self.capabilities:
            self.initialize()
        if not self.capabilities.get("supportsConfigurationDoneRequest"):
            # Such an adapter runs the program as soon as it is asked to, so the request has to wait.
            def request_late() -> None:
                client.request(command, options)

            self._release = request_late
            return self

        seq = client.send(command, options)
        client.wait_until(lambda: client.has_event("initialized") or client.has_failed(seq), "initialized")
        if client.has_failed(seq):
            client.response(seq)
        client.wait_event("initialized")

        def end_configuration() -> None:
            # Adapters may answer a launch only after this, and if both fail its reason is the better one.
            done = client.send("configurationDone", {})
            client.response(seq)
            client.response(done)

        self._release = end_configuration
        return self

    def _path(self, source: StrPath | None) -> str:
        source = source or self.source
        if source is None:
            raise HarnessError("Name the source file, in this call or when making the session.")
        return os.path.abspath(source)

    def _set(self, path: str, breakpoints: list[Breakpoint]) -> list[Breakpoint]:
        arguments = {
            "source": {"name": os.path.basename(path), "path": path},
            "breakpoints": [each.request for each in breakpoints],
            "lines": [each.requested_line for each in breakpoints],  # All that older adapters read.
        }
        seq = self.client.send("setBreakpoints", arguments)
        self._being_set[seq] = breakpoints
        self.client.response(seq)
        self._breakpoints[path] = breakpoints
        return list(breakpoints)

    def _move(self, command: str, **arguments: Any) -> None:
        if not self.stop:
            raise HarnessError(f"The program must be stopped for {command}.", self.client.tail())
        self.client.request(command, {"threadId": self.stop.thread_id, **arguments})
        self._leave_stop()

    def _leave_stop(self) -> None:
        if self.stop:
            self.stop.current = False
            self.stop = None

    def _stop_or_end(self, timeout: float | None) -> Stop | None:
        if self._release:
            self.start()
        client = self.client
        client.wait_until(lambda: self.ended or client.has_event("stopped"), "a stop", timeout=timeout)
        self._leave_stop()
        if not self.ended:
            self.stop = Stop(client, client.wait_event("stopped")["body"])
        return self.stop

    def _observe(self, message: Json) -> None:
        body = message.get("body") or {}
        match message.get("event"):
            # Responses are applied here, as they arrive, because an event may follow in the same read.
            case None if breakpoints := self._being_set.pop(message.get("request_seq", 0), None):
                for each, description in zip(breakpoints, body.get("breakpoints", ()), strict=False):
                    each.update(description)
                    if "id" in description:
                        self._by_id[description["id"]] = each
            case "breakpoint" if known := self._by_id.get(body["breakpoint"].get("id")):
                known.update(body["breakpoint"])
            case "output" if (category := body.get("category", "console")) != "telemetry":
                self._output[category].append(body["output"])
                if self._on_output:
                    self._on_output(category, body["output"])
            case "process":
                self.process_id = body.get("systemProcessId")
            case "exited":
                self.exit_code = body["exitCode"]
            case "terminated":
                self.ended = True
                self._leave_stop()


def _breakpoint(path: str, place: Where) -> Breakpoint:
    request = place if isinstance(place, dict) else {"line": place}
    return Breakpoint(path, request | {"line": line_of(path, request["line"])})
