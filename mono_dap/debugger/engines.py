"""Opens the engine that a configuration asks for, importing only that one."""

import os
from collections.abc import Callable
from contextlib import AbstractAsyncContextManager
from typing import Literal, TypedDict

from mono_dap.debugger.options import AttachOptions, LaunchOptions, Options
from mono_dap.engine.errors import DebugError
from mono_dap.engine.interface import Engine
from mono_dap.engine.process import Spawn
lazy from mono_dap.engine import native, soft
lazy from mono_dap.engine.mixed import mix
lazy from mono_dap.engine.mixed.peers import peer_process
lazy from mono_dap.engine.native.engine import NativeEngine
lazy from mono_dap.engine.native.post_mortem import open_core
lazy from mono_dap.engine.soft import network
lazy from mono_dap.engine.soft.engine import SoftEngine

Opening = AbstractAsyncContextManager[Engine]


class _NativeOptions(TypedDict):
    debugger: Literal["gdb", "lldb"] | None
    debugger_path: str | None
    search_paths: tuple[str, ...]


def _native(options: Options) -> _NativeOptions:
    return {
        "debugger": options.native_debugger,
        "debugger_path": options.native_debugger_path,
        "search_paths": options.symbol_search_paths,
    }


def launch(options: LaunchOptions, spawn: Spawn) -> Opening:
    if options.engine == "native":
        return native.launch(spawn, **_native(options))
    return _mix(options, soft.launch(spawn, search_paths=options.symbol_search_paths))


def attach(options: AttachOptions, say: Callable[[str], None], must_exit: Callable[[], bool]) -> Opening:
    if options.port is None:
        return _attach_without_agent(options)
    if options.engine == "native":
        raise DebugError('An address and port lead to Mono\'s debugger agent: use "engine": "soft".')
    place = options.address, options.port, options.timeout
    meeting = network.accept(*place, say) if options.listen else network.connect(*place)
    return _mix(options, soft.attach(meeting, search_paths=options.symbol_search_paths, must_exit=must_exit))


def _attach_without_agent(options: AttachOptions) -> Opening:
    if options.engine not in (None, "native"):
        raise DebugError(f'The {options.engine} engine attaches by port: give one, or remove "engine".')
    if options.pid is None:
        return open_core(os.path.join(options.cwd or "", options.target), **_native(options))
    return native.attach(options.pid, **_native(options))


def _mix(options: Options, soft: AbstractAsyncContextManager[SoftEngine]) -> Opening:
    def join(agent: SoftEngine) -> AbstractAsyncContextManager[NativeEngine]:
        # Whatever wrapper script or terminal started the program, it is the one that has the agent.
        return native.attach(peer_process(agent.socket_inode), types=agent.types, **_native(options))

    return mix(soft, join, at_once=options.engine == "mixed")
