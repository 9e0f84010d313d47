"""Chooses the places in IL that a source position stands for."""

import re

from mono_dap.symbols.model import Location
lazy from mono_dap.symbols.assembly import Assembly

_NOP = b"\0"
_JUMPS = (b"\x2b", b"\x38")  # br.s and br.
# Comments, directives and literals. One that is never closed runs to the end, which keeps the search linear.
_NOT_CODE = r"""//.*|#.*|/\*[\s\S]*?(?:\*/|\Z)|@"(?:[^"]|"")*"?|"(?:\\.|[^"\\\n])*"?|'(?:\\.|[^'\\\n])*'?"""


def resolve(
    assembly: Assembly, methods: list[list[Location]], line: int, column: int | None
) -> list[Location]:
    """Picks from `methods`, which holds each method's visible points in one document, in IL order."""
    places = [place for method in methods for place in method]
    if on_line := [place for place in places if place.point.line == line]:
        if column is not None:
            columns = [place.point.column for place in on_line]
            chosen = min((start for start in columns if start >= column), default=max(columns))
            on_line = [place for place in on_line if place.point.column == chosen]
        return _first_of_each_method(assembly, on_line)

    bodies = [body for method in methods if (body := _body_around(assembly, method, line))]
    innermost = max(bodies, key=lambda body: min(map(_start, body)), default=[])
    if around := [place for place in places if place.point.line < line <= place.point.end_line]:
        statement = max(map(_start, around))
        # A statement that holds a whole lambda does not stand for the lines inside that lambda.
        if not innermost or statement >= min(map(_start, innermost)):
            return _first_of_each_method(assembly, [place for place in around if _start(place) == statement])
    return _first_of_each_method(assembly, [place for place in innermost if place.point.line > line])


def resolve_signature(
    assembly: Assembly, methods: list[list[Location]], line: int, source: bytes
) -> list[Location]:
    """The next point, if C# `source` shows that the line is in the declaration that leads up to it."""
    below = [place for method in methods for place in method if place.point.line > line]
    rows = source.splitlines()
    if not below or line < 1:
        return []
    first_line, first_column = first = min(map(_start, below))
    if first_line > len(rows):
        return []
    text = [row.decode("utf-8-sig", "replace") for row in rows[:first_line]]
    # A #line directive makes the numbers of the points differ from those of the text.
    if any(re.match(r"\s*#\s*line\s+[\d(]", row) for row in text):
        return []
    text[-1] = text[-1][: max(first_column - 1, 0)]
    code = re.sub(_NOT_CODE, lambda match: "\n" * match[0].count("\n"), "\n".join(text)).split("\n")
    declaration_so_far = re.split("[;{}]", "".join(code[:line]))[-1]
    if not declaration_so_far.strip() or re.search("[;{}]", "".join(code[line - 1 :])):
        return []
    return _first_of_each_method(assembly, [place for place in below if _start(place) == first])


def _start(place: Location) -> tuple[int, int]:
    return place.point.line, place.point.column


def _il(assembly: Assembly, place: Location) -> bytes:
    body = assembly.method(place.token).body
    return body.il if body else b""


def _first_of_each_method(assembly: Assembly, places: list[Location]) -> list[Location]:
    first: dict[int, Location] = {}
    for place in sorted(places, key=_precedence):
        chosen = first.setdefault(place.token, place)
        # mcs marks `while` twice: at the jump into the loop, and at the condition, which runs every time.
        is_repeat = chosen is not place and _start(chosen) == _start(place)
        if is_repeat and _il(assembly, chosen).startswith(_JUMPS, chosen.il_offset):
            first[place.token] = place
    return list(first.values())


def _precedence(place: Location) -> tuple[int, ...]:
    """First in the source, not in IL, where a loop's condition comes after its body.

    But mcs, which records no ends, also marks each call, and some left of the statement that makes them.
    """
    point = place.point
    has_end = (point.end_line, point.end_column) != _start(place)
    return place.token, point.line, point.column if has_end else 0, place.il_offset


def _body_around(assembly: Assembly, places: list[Location], line: int) -> list[Location]:
    """The points of a method's own text, if the line is in that text or is its signature."""
    if not _spans(places, line):
        return []
    il = _il(assembly, places[0])
    # Unless they optimize, both compilers give an opening brace a nop of its own.
    braces = [_start(place) for place in places if il.startswith(_NOP, place.il_offset)]
    if assembly.method(places[0].token).name in (".ctor", ".cctor"):
        # Field initializers from all over the class run first, and the lines between them are not ours.
        if not braces:
            return []
        places = [place for place in places if braces[0] <= _start(place) <= _start(places[-1])]
        if not _spans(places, line):
            return []
    first, last = min(places, key=_start), max(places, key=_start)
    # A signature has no point. It is on the line above an opening brace that lines up with the closing one.
    if line < first.point.line and not (_start(first) in braces and first.point.column == last.point.column):
        return []
    return places


def _spans(places: list[Location], line: int) -> bool:
    return any(p.point.line - 1 <= line for p in places) and any(line <= p.point.end_line for p in places)
