"""The engine for an attach that names no port."""

from contextlib import AbstractAsyncContextManager

from mono_dap.debugger.options import AttachOptions
from mono_dap.engine import native
from mono_dap.engine.errors import DebugError
from mono_dap.engine.interface import Engine


def open_watched(options: AttachOptions) -> AbstractAsyncContextManager[Engine]:
    if options.engine not in (None, "native"):
        raise DebugError(f'The {options.engine} engine attaches by port: give one, or remove "engine".')
    if options.pid is None:
        raise DebugError("Core files cannot be opened yet.")
    return native.attach(
        options.pid,
        debugger=options.native_debugger,
        debugger_path=options.native_debugger_path,
        search_paths=options.symbol_search_paths,
    )
