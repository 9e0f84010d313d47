"""What `mono-dap run` prints: text for people, JSON lines for scripts."""

import json
import sys
from typing import Protocol

from mono_dap.harness import Breakpoint, Frame, RequestFailed, Stop


class Report(Protocol):
    """Is told what happens in a session, in order."""

    def output(self, category: str, text: str) -> None: ...

    def stop(self, stop: Stop, expressions: list[str]) -> None: ...

    def unbound(self, breakpoint: Breakpoint) -> None: ...

    def exit(self, code: int) -> None: ...


class TextReport:
    """Stops and the program's standard output go to ours; everything else goes to standard error."""

    def __init__(self) -> None:
        self._mid_line = False

    def output(self, category: str, text: str) -> None:
        if category == "stdout" and text:
            self._mid_line = not text.endswith("\n")
        print(text, end="", file=sys.stdout if category == "stdout" else sys.stderr, flush=True)

    def stop(self, stop: Stop, expressions: list[str]) -> None:
        lines = [""] if self._mid_line else []
        lines.append(f"Stopped ({stop.reason}) on thread {stop.thread.name}")
        lines += [f"  #{depth} {_describe(frame)}" for depth, frame in enumerate(stop.frames)]
        lines += [f"    {variable.name} = {variable.value}" for variable in stop.variables]
        for each in _evaluated(stop, expressions):
            lines.append(
                f"  {each['expression']} = {each['value'] if 'value' in each else '<' + each['error'] + '>'}"
            )
        self.output("stdout", "\n".join(lines) + "\n")

    def unbound(self, breakpoint: Breakpoint) -> None:
        place = f"{breakpoint.path}:{breakpoint.requested_line}"
        print(f"mono-dap: The breakpoint at {place} never bound: {breakpoint.message}", file=sys.stderr)

    def exit(self, code: int) -> None:
        """The exit status says it."""


class JsonReport:
    """One object per line on standard output, told apart by "event"."""

    def output(self, category: str, text: str) -> None:
        _emit("output", category=category, output=text)

    def stop(self, stop: Stop, expressions: list[str]) -> None:
        _emit(
            "stopped",
            reason=stop.reason,
            thread={"id": stop.thread.id, "name": stop.thread.name},
            frames=[{"name": each.name, "path": each.path, "line": each.line} for each in stop.frames],
            locals=[{"name": each.name, "value": each.value, "type": each.type} for each in stop.variables],
            **({"expressions": _evaluated(stop, expressions)} if expressions else {}),
        )

    def unbound(self, breakpoint: Breakpoint) -> None:
        _emit("unbound", path=breakpoint.path, line=breakpoint.requested_line, message=breakpoint.message)

    def exit(self, code: int) -> None:
        _emit("exited", code=code)


def _evaluated(stop: Stop, expressions: list[str]) -> list[dict[str, str]]:
    results = []
    for expression in expressions:
        try:
            found = stop.evaluate(expression)
            results.append({"expression": expression, "value": found.value, "type": found.type or ""})
        except RequestFailed as error:
            results.append({"expression": expression, "error": error.message})
    return results


def _describe(frame: Frame) -> str:
    return f"{frame.name} at {frame.path}:{frame.line}" if frame.path else frame.name


def _emit(event: str, **fields: object) -> None:
    print(json.dumps({"event": event, **fields}), flush=True)
