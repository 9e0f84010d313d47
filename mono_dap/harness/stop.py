"""A stopped program: its threads, frames and variables, each fetched when it is first looked at."""

from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from mono_dap.harness.client import Client, Json
from mono_dap.harness.errors import HarnessError
from mono_dap.harness.markers import markers

# What an editor asks for first.
_FIRST_FRAMES = 20


class Thread(NamedTuple):
    id: int
    name: str


class ExceptionInfo(NamedTuple):
    """`id` is an exception's type or a signal's name, and `raw` is the body of DAP's exceptionInfo."""

    id: str
    description: str
    raw: Json


def list_threads(client: Client) -> list[Thread]:
    return [Thread(each["id"], each["name"]) for each in client.request("threads")["threads"]]


class Stop:
    """One stop, seen from the thread that caused it. `raw` is the body of its event.

    `line`, `path`, `marker`, `locals`, `variables` and `stop["name"]` are those of the top frame.
    What has been read stays readable after the program moves on; reading more is then an error.
    """

    def __init__(self, client: Client, body: Json) -> None:
        self._client = client
        self.raw = body
        self.current = True
        self._variables: dict[int, list[Variable]] = {}
        self.reason: str = body["reason"]
        self.thread_id: int = body.get("threadId") or self.threads[0].id
        self._first_frames = self._stack(self.thread_id, levels=_FIRST_FRAMES)

    def request(self, command: str, arguments: Json) -> Json:
        """A request about this stop. Adapters may reuse ids, so a late one could get a wrong answer."""
        self._require_current()
        return self._client.request(command, arguments)

    @cached_property
    def threads(self) -> list[Thread]:
        self._require_current()
        return list_threads(self._client)

    @property
    def thread(self) -> Thread:
        return {each.id: each for each in self.threads}.get(self.thread_id, Thread(self.thread_id, ""))

    @cached_property
    def frames(self) -> list[Frame]:
        """The whole stack, innermost first."""
        first = self._first_frames
        return first if len(first) < _FIRST_FRAMES else self.frames_of(self.thread_id)

    def frames_of(self, thread_id: int, levels: int | None = None) -> list[Frame]:
        """The stack of any thread: all of it, or its innermost `levels` frames."""
        return self._stack(thread_id, levels=levels) if levels else self._stack(thread_id)

    @cached_property
    def exception(self) -> ExceptionInfo:
        """What was thrown, at a stop whose reason is "exception"."""
        body = self.request("exceptionInfo", {"threadId": self.thread_id})
        return ExceptionInfo(body["exceptionId"], body.get("description", ""), body)

    @property
    def top(self) -> Frame:
        if not self._first_frames:
            raise HarnessError(f"Thread {self.thread_id} has no frames.", self._client.tail())
        return self._first_frames[0]

    @property
    def line(self) -> int:
        return self.top.line

    @property
    def path(self) -> str | None:
        return self.top.path

    @property
    def marker(self) -> str | None:
        return self.top.marker

    @property
    def variables(self) -> list[Variable]:
        return self.top.variables if self._first_frames else []

    @property
    def locals(self) -> dict[str, str]:
        return _values(self.variables)

    def evaluate(self, expression: str, context: str = "watch") -> Variable:
        return self.top.evaluate(expression, context)

    def set(self, name: str, value: str) -> Variable:
        return self.top.set(name, value)

    def __getitem__(self, name: str) -> Variable:
        return self.top[name]

    def __repr__(self) -> str:
        return f"<Stop {self.reason} in {self._first_frames[:1]}>"

    def _stack(self, thread_id: int, **paging: int) -> list[Frame]:
        body = self.request("stackTrace", {"threadId": thread_id, **paging})
        return [Frame(self, each) for each in body["stackFrames"]]

    def _require_current(self) -> None:
        if not self.current:
            raise HarnessError("The program has moved on from this stop; read what you need before resuming.")


class Frame:
    """One call on a stack. `raw` is DAP's StackFrame."""

    def __init__(self, stop: Stop, raw: Json) -> None:
        self._stop = stop
        self.raw = raw
        self.id: int = raw["id"]
        self.name: str = raw["name"]
        self.line: int = raw["line"]
        self.path: str | None = (raw.get("source") or {}).get("path")

    @property
    def marker(self) -> str | None:
        """The name in this line's marker comment, if it has one."""
        lines = markers(self.path) if self.path else {}
        return next((name for name, line in lines.items() if line == self.line), None)

    @cached_property
    def scopes(self) -> list[Variable]:
        """Each scope, as a variable with no value."""
        body = self._stop.request("scopes", {"frameId": self.id})
        return [Variable(self._stop, each) for each in body["scopes"]]

    @property
    def variables(self) -> list[Variable]:
        """What is in the first scope, where adapters put the locals."""
        known = self._stop._variables
        if self.id not in known:
            known[self.id] = self.scopes[0].children() if self.scopes else []
        return known[self.id]

    @property
    def locals(self) -> dict[str, str]:
        """The displayed value of each of `variables`, by name."""
        return _values(self.variables)

    def evaluate(self, expression: str, context: str = "watch") -> Variable:
        """The value of an expression in this frame. If it has none, RequestFailed says why."""
        arguments = {"expression": expression, "frameId": self.id, "context": context}
        body = self._stop.request("evaluate", arguments)
        return Variable(self._stop, body | {"name": expression, "value": body["result"]})

    def set(self, name: str, value: str) -> Variable:
        """Assigns an expression to one of `variables`, and gives what it then holds."""
        if not self.scopes:
            raise HarnessError(f"{self.name} has no variables to set.")
        return self.scopes[0].set(name, value)

    def __getitem__(self, name: str) -> Variable:
        return _named(self.variables, name)

    def __repr__(self) -> str:
        return f"<Frame {self.name} at {self.path}:{self.line}>"


class Variable:
    """A name and its displayed value. `variable["name"]` is a child, and `raw` is DAP's Variable."""

    def __init__(self, stop: Stop, raw: Json) -> None:
        self._stop = stop
        self.raw = raw
        self.name: str = raw["name"]
        self.value: str = raw.get("value", "")
        self.type: str | None = raw.get("type")
        self.length: int | None = raw.get("indexedVariables")

    def children(self) -> list[Variable]:
        return self._fetch()

    def page(self, start: int, count: int) -> list[Variable]:
        """Some of the `length` elements of an array or collection."""
        return self._fetch(filter="indexed", start=start, count=count)

    @property
    def members(self) -> dict[str, str]:
        """The displayed value of each child, by name."""
        return _values(self.children())

    def set(self, name: str, value: str) -> Variable:
        """Assigns an expression to a child, and gives what it then holds."""
        arguments = {"variablesReference": self.raw["variablesReference"], "name": name, "value": value}
        body = self._stop.request("setVariable", arguments)
        self._stop._variables.clear()  # Any frame may show what has changed.
        return Variable(self._stop, {"name": name, "variablesReference": 0} | body)

    def __getitem__(self, name: str) -> Variable:
        return _named(self.children(), name)

    def __iter__(self) -> Iterator[Variable]:
        return iter(self.children())

    def __repr__(self) -> str:
        return f"<Variable {self.name} = {self.value}>"

    def _fetch(self, **selection: object) -> list[Variable]:
        if not (reference := self.raw["variablesReference"]):
            return []
        body = self._stop.request("variables", {"variablesReference": reference, **selection})
        return [Variable(self._stop, each) for each in body["variables"]]


def _values(variables: list[Variable]) -> dict[str, str]:
    return {each.name: each.value for each in variables}


def _named(variables: list[Variable], name: str) -> Variable:
    for each in variables:
        if each.name == name:
            return each
    raise KeyError(f"{name} is not among {[each.name for each in variables]}")
