"""Adds files and lines to the stack traces that Mono prints when it has no symbols."""

import re
from collections.abc import Iterable, Iterator
from functools import cached_property, lru_cache
from itertools import groupby

from mono_dap.symbols.trace_names import MethodIndex, state_machine_body
lazy from mono_dap.symbols.assembly import Assembly
lazy from mono_dap.symbols.definitions import MethodDef

_PLACE = re.compile(r" \[0x([0-9a-fA-F]{1,8})\] in (<([0-9a-fA-F]{32})(?:#[0-9a-fA-F]+)?>:0)(?!\d)")
_AT = re.compile(r"(?:^|\W)at ")
_LIVE_STACK = "at System.Environment.get_StackTrace ()"
_ASYNC_START = re.compile(r"MethodBuilder[^ ]*\.Start\b")
_EXCEPTION = re.compile("exception|error", re.IGNORECASE)


class Symbolicator:
    """Rewrites `in <mvid>:0` as `in FILE:LINE` in the frames of some assemblies, where that is certain."""

    def __init__(self, assemblies: Iterable[Assembly]):
        self._modules = {each.mvid.replace("-", ""): _Module(each) for each in assemblies}
        # A log repeats the same few frames.
        self._rewrite = lru_cache(maxsize=1 << 16)(self._rewrite_line)

    def lines(self, lines: Iterable[str]) -> Iterator[str]:
        """The lines, each with its own ending. A run of frames is given once it has ended."""
        heading = ""
        for are_frames, group in groupby(lines, _is_frame):
            if not are_frames:
                for heading in group:
                    yield heading
                continue
            frames, previous = list(group), ""
            is_live = _looks_live(heading, frames)
            for frame in frames:
                is_live = is_live or _LIVE_STACK in frame
                starts_async = "MethodBuilder" in previous and bool(_ASYNC_START.search(previous))
                yield self._rewrite(frame, is_live, starts_async)
                previous = frame

    def _rewrite_line(self, line: str, is_live: bool, starts_async: bool) -> str:
        # A logger may have put a whole trace on one line.
        pieces: list[str] = []
        done = start = 0
        for match in _PLACE.finditer(line):
            before, start = line[start : match.start()], match.end()
            module, offset = self._modules.get(match[3].lower()), int(match[1], 16)
            is_live = is_live or _LIVE_STACK in before
            if module and before.endswith(")"):
                is_known = bool(offset) or not is_live
                if place := module.place(_AT.split(before)[-1].strip(), offset, is_known, starts_async):
                    pieces += line[done : match.start(2)], place
                    done = match.end()
            starts_async = bool(_ASYNC_START.search(before))
        return "".join(pieces) + line[done:]


def _is_frame(line: str) -> bool:
    return ") [0x" in line or ") <0x" in line or "at (wrapper " in line


def _looks_live(heading: str, frames: list[str]) -> bool:
    """Whether frames are those of `new StackTrace()`, in which Mono prints 0 for every unknown offset."""
    offsets = (int(match[1], 16) for match in map(_PLACE.search, frames) if match)
    return len(frames) > 1 and not any(offsets) and not _EXCEPTION.search(heading)


class _Module:
    def __init__(self, assembly: Assembly):
        self._symbols = assembly.require_symbols()

    @cached_property
    def _index(self) -> MethodIndex:
        return MethodIndex(self._symbols.assembly)

    def place(self, name: str, offset: int, is_known: bool, starts_async: bool) -> str | None:
        """`FILE:LINE`, if every method that Mono could have printed this way agrees on it."""
        places: set[str | None] = set()
        for method in self._index.find(name):
            # Mono prints an async method's MoveNext under the name of the method that starts it.
            running = method if starts_async else state_machine_body(method) or method
            places |= self._places(running, offset, is_known)
        return places.pop() if len(places) == 1 else None

    def _places(self, method: MethodDef, offset: int, is_known: bool) -> set[str | None]:
        if method.body is None or offset >= len(method.body.il):
            return set()
        symbols = self._symbols.method(method.token)
        points = [point for point in symbols.sequence_points if not point.hidden] if symbols else []
        if is_known:
            # As in Mono's own traces, hidden code belongs to the statement before it.
            points = [point for point in points if point.il_offset <= offset][-1:]
        return {f"{point.document.path}:{point.line}" for point in points} or {None}
