"""Setting breakpoints."""

from collections.abc import Sequence

from mono_dap.dap.client import Json
from mono_dap.dap.describing import SourceArgument
from mono_dap.dap.registry import Arguments, request
from mono_dap.dap.session import Session
from mono_dap.debugger.breakpoints import Group, Spec
from mono_dap.debugger.sources import Source


class Conditional(Arguments):
    condition: str | None = None
    hit_condition: str | None = None


class SourceBreakpoint(Conditional, kw_only=True):
    line: int
    column: int | None = None
    log_message: str | None = None


class SetBreakpointsArguments(Arguments):
    source: SourceArgument
    breakpoints: list[SourceBreakpoint] | None = None
    lines: list[int] = []


class FunctionBreakpoint(Conditional, kw_only=True):
    name: str


class SetFunctionBreakpointsArguments(Arguments):
    breakpoints: list[FunctionBreakpoint]


class BreakpointLocationsArguments(Arguments):
    source: SourceArgument
    line: int
    column: int | None = None
    end_line: int | None = None
    end_column: int | None = None


@request(
    "setBreakpoints",
    holds_events=True,
    supportsConditionalBreakpoints=True,
    supportsHitConditionalBreakpoints=True,
    supportsLogPoints=True,
)
async def set_breakpoints(session: Session, arguments: SetBreakpointsArguments) -> Json:
    client, wanted = session.client, arguments.breakpoints
    if wanted is None:
        wanted = [SourceBreakpoint(line=line) for line in arguments.lines]
    specs = [
        Spec(
            client.line_in(b.line),
            client.column_in(b.column),
            "",
            b.condition,
            b.hit_condition,
            b.log_message,
        )
        for b in wanted
    ]
    return await replace_breakpoints(session, session.describer.source_in(arguments.source), specs)


@request("setFunctionBreakpoints", holds_events=True, supportsFunctionBreakpoints=True)
async def set_function_breakpoints(session: Session, arguments: SetFunctionBreakpointsArguments) -> Json:
    specs = [
        Spec(function=b.name, condition=b.condition, hit_condition=b.hit_condition)
        for b in arguments.breakpoints
    ]
    return await replace_breakpoints(session, Group.FUNCTIONS, specs)


async def replace_breakpoints(session: Session, source: Source | Group, specs: Sequence[Spec]) -> Json:
    breakpoints = await session.debugger.breakpoints.replace(source, specs)
    return {"breakpoints": [session.describer.breakpoint(breakpoint) for breakpoint in breakpoints]}


@request("breakpointLocations", supportsBreakpointLocationsRequest=True)
async def breakpoint_locations(session: Session, arguments: BreakpointLocationsArguments) -> Json:
    client, debugger = session.client, session.debugger
    source = session.describer.source_in(arguments.source)
    first = client.line_in(arguments.line), client.column_in(arguments.column) or 0
    last_line = client.line_in(arguments.line if arguments.end_line is None else arguments.end_line)
    last = last_line, client.column_in(arguments.end_column) or 1 << 30
    spans = {
        (point.line, point.column, point.end_line, point.end_column)
        for module in (debugger.control.engine.types.modules if debugger.is_live else ())
        for point in debugger.sources.statements_between(source, module, first[0], last[0])
        if first <= (point.line, point.column) <= last
    }
    return {"breakpoints": [client.span(*span) for span in sorted(spans)]}
