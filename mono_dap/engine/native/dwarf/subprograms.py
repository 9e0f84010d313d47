"""What one compiled method says of itself: its lines, its parameters and its blocks of locals."""

from collections.abc import Iterable, Sequence

from msgspec import Struct

from mono_dap.engine.native.dwarf import encoding as dw
from mono_dap.engine.native.dwarf.lines import Row
from mono_dap.engine.native.dwarf.names import method_name
from mono_dap.engine.native.dwarf.types import Described, Types
from mono_dap.engine.native.runtime import amd64
from mono_dap.engine.native.runtime.bodies import PROLOGUE, Body, Home, Homes, Point
from mono_dap.engine.native.runtime.layout import SequencePoints
from mono_dap.engine.types import Method, Type
from mono_dap.symbols import ElementType, Local, MethodSymbols, Scope

Span = tuple[int, int, Point]

_EXIT = SequencePoints.EXIT_OFFSET
_REGISTER_NUMBERS = {name: number for number, name in enumerate(amd64.DWARF_REGISTERS)}


class Variable(Struct):
    """`location` is an expression, and empty if the variable cannot be read."""

    name: str
    type: int
    location: bytes


class Block(Struct):
    ranges: list[dw.Range]
    variables: list[Variable]
    depth: int
    """How many blocks it is inside."""


class Subprogram(Struct):
    name: str
    start: int
    size: int
    result: int | None
    has_this: bool
    parameters: list[Variable]
    set_up: list[dw.Range]
    """Where the parameters are in their homes: not while the frame is built or taken down."""
    blocks: list[Block]
    """Each comes before those inside it."""
    rows: list[Row]


def describe(body: Body, method: Method, types: Types) -> Subprogram:
    """Unless the runtime's points are exact, no line or block can be placed."""
    spans = [span for span in body.spans() if span[0] < span[1]] if body.is_exact else []
    symbols = method.symbols if spans else None
    homes = (spans and body.homes) or Homes([], [], [])
    owner = method.owner
    parameters = [
        _variable(parameter.name or f"A_{n}", types.of(method.parameter_type(n)), homes.arguments, n)
        for n, parameter in enumerate(method.definition.parameters)
    ]
    if has_this := not method.definition.is_static:
        this = owner.system.pointer(owner) if owner.is_value_type else owner
        parameters.insert(0, _variable("this", types.of(this), homes.this, 0))
    return Subprogram(
        method_name(method),
        body.start,
        body.size,
        _result(method.resolve(method.definition.return_type), types),
        has_this,
        parameters,
        _ranges(spans, PROLOGUE, _EXIT),
        _blocks(method, symbols, homes.locals, spans, types) if homes.locals else [],
        _rows(body.start, spans, symbols) if symbols else [],
    )


def _result(type: Type, types: Types) -> int | None:
    """Mono does not return structs as C does, so a debugger would show the wrong bytes."""
    if type.code == ElementType.VOID:
        return None
    described = types.of(type)
    return described.offset if described.fits_register else None


def _variable(name: str, type: Described, homes: Sequence[Home | None], index: int) -> Variable:
    home = homes[index] if index < len(homes) else None
    if home is None or not type.size:
        location = b""
    elif home.offset is None:
        location = bytes([dw.OP_REG0 + _REGISTER_NUMBERS[home.register]]) if type.fits_register else b""
    else:
        location = bytes([dw.OP_BREG0 + _REGISTER_NUMBERS[home.register]]) + dw.sleb(home.offset)
        location += dw.OP_DEREF * home.indirect
    return Variable(name, type.offset, location)


def _ranges(spans: Iterable[Span], first: int, limit: int) -> list[dw.Range]:
    """The code of the IL from `first` up to `limit`."""
    ranges: list[dw.Range] = []
    for start, end, point in spans:
        if first <= point.il_offset < limit:
            ranges.append((ranges.pop()[0] if ranges and ranges[-1][1] == start else start, end))
    return ranges


def _blocks(
    method: Method, symbols: MethodSymbols | None, homes: list[Home | None], spans: list[Span], types: Types
) -> list[Block]:
    if symbols:
        scopes = symbols.scopes
    else:
        count = len(method.definition.body.local_types) if method.definition.body else 0
        scopes = (Scope(0, _EXIT, tuple(Local(f"V_{slot}", slot) for slot in range(count))),)
    blocks = []
    around: list[Scope] = []
    for scope in scopes:
        variables = [
            _variable(local.name, types.of(method.local_type(local.slot)), homes, local.slot)
            for local in scope.locals
            if not local.hidden
        ]
        if variables and (ranges := _ranges(spans, scope.start, min(scope.end, _EXIT))):
            while around and not around[-1].start <= scope.start <= scope.end <= around[-1].end:
                around.pop()
            blocks.append(Block(ranges, variables, len(around)))
            around.append(scope)
    return blocks


def _rows(start: int, spans: list[Span], symbols: MethodSymbols) -> list[Row]:
    visible = [point for point in symbols.sequence_points if not point.hidden]
    if not visible:
        return []
    rows = [Row(start, visible[0].document.path, visible[0].line)]
    previous = None
    in_prologue = True
    for address, _, point in spans:
        if point.il_offset == PROLOGUE:
            continue
        source = visible[-1] if point.il_offset == _EXIT else symbols.point_at(point.il_offset)
        if source is None or source is previous:
            continue
        if source.hidden:
            # The code before the first statement is the prologue's, and keeps the line of that.
            if not in_prologue:
                rows.append(Row(address, rows[-1].path, 0, False))
            previous = source
            continue
        # The point after a call can have the offset of the next statement, whose own point follows.
        is_statement = point.il_offset == source.il_offset and not point.mid_statement
        if is_statement or (point.il_offset != source.il_offset and source.line != rows[-1].line):
            rows.append(Row(address, source.document.path, source.line, is_statement, in_prologue))
            previous, in_prologue = source if is_statement else None, False
    return rows
