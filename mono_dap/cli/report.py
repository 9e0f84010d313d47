"""What `mono-dap run` prints: text for people, JSON lines for scripts."""

import json
import os
import sys
from collections.abc import Iterator
from typing import Protocol

from mono_dap.harness import Breakpoint, Frame, Json, RequestFailed, Stop
from mono_dap.symbols.binary import MAX_SOURCE_BYTES, SymbolError, read_file

# A stack that has overflowed has tens of thousands.
MAX_FRAMES = 100

_BOLD, _DIM, _RED, _YELLOW, _CYAN = "1", "2", "1;31", "33", "36"


class Report(Protocol):
    """Is told what happens in a session, in order. A stop is what `describe` makes."""

    def output(self, category: str, text: str) -> None: ...

    def stop(self, stop: Json) -> None: ...

    def unbound(self, breakpoint: Breakpoint) -> None: ...

    def exit(self, code: int | None) -> None: ...


def describe(stop: Stop, expressions: list[str]) -> Json:
    """All that is reported of a stop. Values are those of the innermost frame that has its source here."""
    stack = stop.frames_of(stop.thread_id, levels=MAX_FRAMES + 1)
    frames = stack[:MAX_FRAMES]
    record: Json = {
        "reason": stop.reason,
        "thread": {"id": stop.thread.id, "name": stop.thread.name},
        "frames": [{"name": each.name, "path": each.path, "line": each.line} for each in frames],
        "locals": [],
    }
    if len(stack) > MAX_FRAMES:
        record["moreFrames"] = True
    if stop.reason == "exception":
        record["exception"] = _exception(stop)
    if frames:
        depth = next((n for n, each in enumerate(frames) if os.path.isfile(each.path or "")), 0)
        frame = frames[depth]
        record |= {"frame": depth, "source": _source_line(frame)}
        try:
            record["locals"] = [{"name": v.name, "value": v.value, "type": v.type} for v in frame.variables]
        except RequestFailed as error:
            record["localsError"] = error.message
        if expressions:
            record["expressions"] = [_evaluated(frame, each) for each in expressions]
    return record


class TextReport:
    """Stops and the program's standard output go to ours; everything else goes to standard error."""

    def __init__(self) -> None:
        self._mid_line = False
        self._colour = (
            sys.stdout.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
        )

    def output(self, category: str, text: str) -> None:
        if category == "stdout" and text:
            self._mid_line = not text.endswith("\n")
        print(text, end="", file=sys.stdout if category == "stdout" else sys.stderr, flush=True)

    def stop(self, stop: Json) -> None:
        self.output("stdout", "\n" * self._mid_line + "\n".join(self._lines(stop)) + "\n")

    def unbound(self, breakpoint: Breakpoint) -> None:
        place = f"{breakpoint.path}:{breakpoint.requested_line}"
        print(f"mono-dap: The breakpoint at {place} never bound: {breakpoint.message}", file=sys.stderr)

    def exit(self, code: int | None) -> None:
        """The exit status says it."""

    def _lines(self, stop: Json) -> Iterator[str]:
        paint = self._paint
        yield paint(_BOLD, f"Stopped ({stop['reason']}) on thread {stop['thread']['name']}")
        if exception := stop.get("exception"):
            for depth, each in enumerate([exception, *exception["inner"]]):
                text = ": ".join(filter(None, [each["type"], each["message"]]))
                yield "  " + paint(_RED, f"caused by {text}" if depth else text)
        for depth, frame in enumerate(stop["frames"]):
            place = paint(_DIM, f" at {frame['path']}:{frame['line']}") if frame["path"] else ""
            yield f"  #{depth} {frame['name']}{place}"
            if depth == stop["frame"] and stop["source"]:
                yield "     " + paint(_YELLOW, f"{frame['line']} | {stop['source']}")
        if "moreFrames" in stop:
            yield f"  ... and more than these {MAX_FRAMES} frames"
        if stop.get("frame"):
            yield f"  In #{stop['frame']}:"
        for each in stop["locals"]:
            yield f"    {paint(_CYAN, each['name'])} = {each['value']}"
        if "localsError" in stop:
            yield f"    <{stop['localsError']}>"
        for each in stop.get("expressions", ()):
            value = each["value"] if "value" in each else f"<{each['error']}>"
            yield f"  {paint(_CYAN, each['expression'])} = {value}"

    def _paint(self, style: str, text: str) -> str:
        return f"\x1b[{style}m{text}\x1b[0m" if self._colour else text


class JsonReport:
    """One object per line on standard output, told apart by "event"."""

    def output(self, category: str, text: str) -> None:
        _emit("output", category=category, output=text)

    def stop(self, stop: Json) -> None:
        _emit("stopped", **stop)

    def unbound(self, breakpoint: Breakpoint) -> None:
        _emit("unbound", path=breakpoint.path, line=breakpoint.requested_line, message=breakpoint.message)

    def exit(self, code: int | None) -> None:
        _emit("exited", code=code)


def _exception(stop: Stop) -> Json:
    try:
        info = stop.exception
    except RequestFailed:
        return {"type": stop.raw.get("description"), "message": stop.raw.get("text"), "inner": []}
    details = info.raw.get("details", {})
    message = details.get("message", info.description)
    return {"type": info.id, "message": message, "inner": list(_inner_exceptions(details))}


def _inner_exceptions(details: Json) -> Iterator[Json]:
    for each in details.get("innerException", ()):
        yield {"type": each.get("fullTypeName") or each.get("typeName"), "message": each.get("message")}
        yield from _inner_exceptions(each)


def _source_line(frame: Frame) -> str | None:
    try:
        line = read_file(frame.path or "", MAX_SOURCE_BYTES).splitlines()[frame.line - 1]
    except SymbolError, IndexError:
        return None
    text = line.decode("utf-8-sig", "replace").strip().replace("\t", " ")
    return text if frame.line > 0 and text.isprintable() else None


def _evaluated(frame: Frame, expression: str) -> Json:
    try:
        found = frame.evaluate(expression)
    except RequestFailed as error:
        return {"expression": expression, "error": error.message}
    return {"expression": expression, "value": found.value, "type": found.type or ""}


def _emit(event: str, **fields: object) -> None:
    print(json.dumps({"event": event, **fields}), flush=True)
