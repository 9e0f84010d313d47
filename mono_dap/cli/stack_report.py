"""Threads' stacks, grouped, as text or JSON."""

import json
import os
from collections.abc import Iterator
from functools import cache
from itertools import groupby

from msgspec import Struct, to_builtins

from mono_dap.debugger.frame_names import method_name, shown_point
from mono_dap.engine.interface import ForeignFrame, Frame
from mono_dap.engine.native.dumping import ThreadStack

_MAX_LISTED = 8
_MAX_REPEATS = 3


class Row(Struct, frozen=True, omit_defaults=True, rename="camel"):
    kind: str
    name: str
    module: str | None = None
    path: str | None = None
    line: int | None = None
    token: int | None = None
    il_offset: int | None = None
    caveat: str | None = None


class Member(Struct):
    id: int
    name: str | None


class Group(Struct, omit_defaults=True):
    threads: list[Member]
    frames: tuple[Row, ...]
    crash: str | None = None
    problem: str | None = None


def grouped(stacks: list[ThreadStack]) -> list[Group]:
    """In the threads' order, but those with no managed code last, unless they crashed."""
    groups: dict[object, Group] = {}
    row = cache(_row)
    for stack in stacks:
        rows = tuple(map(row, stack.frames))
        group = groups.setdefault(
            (rows, stack.crash, stack.problem), Group([], rows, stack.crash, stack.problem)
        )
        group.threads.append(Member(stack.id, stack.name))
    return sorted(groups.values(), key=lambda g: not g.crash and all(r.kind == "native" for r in g.frames))


def as_json(groups: list[Group]) -> str:
    return json.dumps({"stacks": to_builtins(groups)}, indent=2)


def as_text(groups: list[Group]) -> str:
    blocks = ["\n".join(_lines(group)) for group in groups]
    caveats = {row.caveat for group in groups for row in group.frames if row.caveat}
    return "\n\n".join([*blocks, *(f"~ {caveat}" for caveat in sorted(caveats))])


def _row(frame: Frame) -> Row:
    if isinstance(frame, ForeignFrame):
        return Row("native", frame.name, frame.library)
    method = frame.method
    point = shown_point(frame) if frame.il_offset >= 0 or not frame.caveat else None
    path, line = (point.document.path, point.line) if point else (None, None)
    il_offset = frame.il_offset if frame.il_offset >= 0 else None
    name = method_name(method)
    return Row("managed", name, method.module.name, path, line, method.token, il_offset, frame.caveat)


def _lines(group: Group) -> Iterator[str]:
    count = len(group.threads)
    names = [
        f'{each.id} "{each.name}"' if each.name else str(each.id) for each in group.threads[:_MAX_LISTED]
    ]
    rest = f" and {count - _MAX_LISTED} more" if count > _MAX_LISTED else ""
    title = f"Thread {names[0]}" if count == 1 else f"{count} threads: {', '.join(names)}{rest}"
    yield f"{title} crashed: {group.crash}" if group.crash else title
    for row, run in groupby(group.frames):
        repeats = len(list(run))
        if repeats > _MAX_REPEATS:
            yield f"{_text(row)}  ({repeats} times)"
        else:
            yield from [_text(row)] * repeats
    if group.problem:
        yield f"  ({group.problem})"


def _text(row: Row) -> str:
    if row.kind == "native":
        return f"    {os.path.basename(row.module)}!{row.name}" if row.module else f"    {row.name}"
    place = f" at {row.path}:{'~' if row.caveat else ''}{row.line}" if row.path else ""
    return f"  {row.name}{place}"
