"""The engine for an attach that names no port."""

import os
from contextlib import AbstractAsyncContextManager

from mono_dap.debugger.options import AttachOptions
from mono_dap.engine import native
from mono_dap.engine.errors import DebugError
from mono_dap.engine.interface import Engine


def open_watched(options: AttachOptions) -> AbstractAsyncContextManager[Engine]:
    if options.engine not in (None, "native"):
        raise DebugError(f'The {options.engine} engine attaches by port: give one, or remove "engine".')
    if options.pid is None:
        from mono_dap.engine.native.post_mortem import open_core

        return open_core(
            os.path.join(options.cwd or "", options.target),
            debugger=options.native_debugger,
            debugger_path=options.native_debugger_path,
            search_paths=options.symbol_search_paths,
        )
    return native.attach(
        options.pid,
        debugger=options.native_debugger,
        debugger_path=options.native_debugger_path,
        search_paths=options.symbol_search_paths,
    )
