"""Setting breakpoints."""

from mono_dap.dap.client import Json
from mono_dap.dap.describing import SourceArgument
from mono_dap.dap.registry import Arguments, request
from mono_dap.dap.session import Session
from mono_dap.debugger.breakpoints import LineSpec


class SourceBreakpoint(Arguments):
    line: int
    column: int | None = None


class SetBreakpointsArguments(Arguments):
    source: SourceArgument
    breakpoints: list[SourceBreakpoint] | None = None
    lines: list[int] = []


@request("setBreakpoints", holds_events=True)
async def set_breakpoints(session: Session, arguments: SetBreakpointsArguments) -> Json:
    client = session.client
    source = session.describer.source_in(arguments.source)
    wanted = arguments.breakpoints
    if wanted is None:
        wanted = [SourceBreakpoint(line=line) for line in arguments.lines]
    specs = [LineSpec(client.line_in(each.line), client.column_in(each.column)) for each in wanted]
    breakpoints = await session.debugger.breakpoints.replace(source, specs)
    return {"breakpoints": [session.describer.breakpoint(breakpoint) for breakpoint in breakpoints]}
