"""The engine with no adapter above it."""

import os
from contextlib import asynccontextmanager

import trio

from mono_dap.engine import native
from mono_dap.engine.process import Child
from tests.support import toolchain


@asynccontextmanager
async def launched(runtime, program, *arguments, debugger_path=None, children=None):
    toolchain.tool("gdb")
    children = [] if children is None else children

    async def spawn(preparation):
        environment = {**os.environ, "MONO_DEBUG": ",".join(preparation.debug_settings)}
        command = [str(runtime), *preparation.runtime_options, str(program), *arguments]
        children.append(Child(command, env=environment, hold=preparation.hold))
        return children[0].pid

    try:
        with trio.fail_after(30):
            async with native.launch(spawn, debugger_path=debugger_path, search_paths=()) as engine:
                yield engine
    finally:
        for child in children:
            await child.aclose()
