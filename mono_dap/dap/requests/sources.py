"""What the program is made of: its modules, their sources, and source that is in no file."""

from mono_dap.dap.client import Json
from mono_dap.dap.describing import SourceArgument
from mono_dap.dap.registry import Arguments, Count, request
from mono_dap.dap.session import Session
from mono_dap.engine.errors import DebugError


class SourceArguments(Arguments):
    source: SourceArgument | None = None
    source_reference: int = 0


class ModulesArguments(Arguments):
    start_module: Count = 0
    module_count: Count = 0


@request("modules", supportsModulesRequest=True)
async def modules(session: Session, arguments: ModulesArguments) -> Json:
    return session.modules.page(arguments.start_module, arguments.module_count)


@request("loadedSources", supportsLoadedSourcesRequest=True)
async def loaded_sources(session: Session, arguments: Arguments) -> Json:
    debugger = session.debugger
    found = dict.fromkeys(
        debugger.sources.of_document(module, document, search=False)
        for module in (debugger.control.user_code.modules() if debugger.is_live else ())
        for document in (module.symbols.documents if module.symbols else ())
    )
    return {"sources": [session.describer.source(each) for each in found if each]}


@request("source")
async def source(session: Session, arguments: SourceArguments) -> Json:
    argument = arguments.source or SourceArgument()
    argument.source_reference = argument.source_reference or arguments.source_reference
    wanted = session.describer.source_in(argument)
    if isinstance(wanted, str):
        raise DebugError(f"{wanted} is not on this machine: say where it is with sourceFileMap.")
    debugger = session.debugger
    return {"content": debugger.sources.content(wanted, debugger.control.engine.types.modules)}
