"""Source that the editor cannot read from a file."""

from mono_dap.dap.client import Json
from mono_dap.dap.describing import SourceArgument
from mono_dap.dap.registry import Arguments, request
from mono_dap.dap.session import Session
from mono_dap.engine.errors import DebugError


class SourceArguments(Arguments):
    source: SourceArgument | None = None
    source_reference: int = 0


@request("source")
async def source(session: Session, arguments: SourceArguments) -> Json:
    argument = arguments.source or SourceArgument()
    argument.source_reference = argument.source_reference or arguments.source_reference
    wanted = session.describer.source_in(argument)
    if isinstance(wanted, str):
        raise DebugError(f"{wanted} is not on this machine: say where it is with sourceFileMap.")
    debugger = session.debugger
    return {"content": debugger.sources.content(wanted, debugger.control.engine.types.modules)}
