"""Drives the engine's machine through the scenarios of LowLevel.cs and lowlevel.c."""

import os
import subprocess
from contextlib import asynccontextmanager
from pathlib import Path

import trio

from mono_dap.engine import events, native
from mono_dap.engine.interface import ManagedFrame
from mono_dap.engine.machine import SourceSpot
from mono_dap.engine.process import Child
from tests.support import toolchain
from tests.support.debugging import native_debugger

PROGRAMS = Path(__file__).parent / "programs"
C_SOURCE, SOURCE = PROGRAMS / "lowlevel.c", PROGRAMS / "LowLevel.cs"


def line(marker, source=C_SOURCE):
    return next(
        n for n, text in enumerate(source.read_text().splitlines(), 1) if text.endswith(f"// {marker}")
    )


def name(frame):
    return frame.method.definition.name if isinstance(frame, ManagedFrame) else frame.name


def marker(frame):
    if not isinstance(frame, ManagedFrame):
        return C_SOURCE.read_text().splitlines()[frame.line - 1].rpartition("// ")[2]
    points = frame.method.module.method_symbols(frame.method.token).sequence_points
    point = [point for point in points if point.il_offset <= frame.il_offset][-1]
    return SOURCE.read_text().splitlines()[point.line - 1].rpartition("// ")[2]


def environment():
    return {**os.environ, "LD_LIBRARY_PATH": str(toolchain.compile_c(C_SOURCE).parent)}


class Driver:
    def __init__(self, engine):
        self.engine = engine
        self.machine = engine.machine
        self.event = None
        self.frames = []
        self.bound = []

    @property
    def modules(self):
        return [module for module in self.engine.types.modules if module.name == "LowLevel"]

    @property
    def names(self):
        return [name(frame) for frame in self.frames]

    async def go(self, expected):
        """Runs to the next halt that is not about modules, or to the end."""
        while True:
            if isinstance(self.event, events.Halt):
                await self.engine.resume()
            self.event = event = await self.engine.next_event()
            if isinstance(event, events.SpotBound):
                self.bound.append(event)
            if isinstance(event, events.Halt | events.Ended) and not isinstance(event, events.ModulesLoaded):
                break
        assert isinstance(event, expected), event
        if isinstance(event, events.Halt):
            self.frames = await self.machine.native_frames(event.thread)
        return event

    async def run_to(self, marker):
        (placed,) = await self.machine.add_spots([SourceSpot(str(C_SOURCE), line(marker))])
        assert (await self.go(events.SpotHit)).spots == (placed.id,)
        await self.machine.remove_spots([placed.id])

    async def step(self, depth, *, by_instruction=False):
        await self.machine.arm_native_step(
            self.event.thread, depth, self.modules, by_instruction=by_instruction
        )
        await self.go(events.StepEnded)
        return self.frames[0]

    async def finish(self):
        ended = await self.go(events.Ended)
        assert ended.problem is None
        return ended.exit_code


@asynccontextmanager
async def driven(runtime, debugger, scenario, folder, **variables):
    native_debugger(debugger)
    program, env, children = toolchain.compile_csharp(SOURCE), environment(), []

    async def spawn(preparation):
        # The crash handler would otherwise write a report and start a debugger of its own.
        settings = ",".join([*preparation.debug_settings, "no-gdb-backtrace"])
        command = [str(runtime), *preparation.runtime_options, str(program), scenario]
        full = {**env, "MONO_DEBUG": settings, **variables}
        stdio = (subprocess.DEVNULL,) * 3
        children.append(Child(command, cwd=str(folder), env=full, hold=preparation.hold, stdio=stdio))
        return children[0].pid

    try:
        with trio.fail_after(30):
            async with native.launch(spawn, debugger=debugger, debugger_path=None, search_paths=()) as engine:
                yield Driver(engine)
    finally:
        for child in children:
            await child.aclose()
