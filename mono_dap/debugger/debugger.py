"""One debugging session from before its launch or attach, through any restarts, to after its end."""

import os
from collections.abc import Awaitable, Callable

import trio

from mono_dap.debugger.breakpoints import Breakpoints
from mono_dap.debugger.console import Console
from mono_dap.debugger.control import RunControl
from mono_dap.debugger.debuggee import Debuggee, RunInTerminal
from mono_dap.debugger.notices import Finished, Notify
from mono_dap.debugger.options import AttachOptions, LaunchOptions
from mono_dap.debugger.run import Run
from mono_dap.debugger.sources import Sources
from mono_dap.engine.errors import DebugError, Disconnected
from mono_dap.engine.interface import Engine
lazy from mono_dap.debugger.terminal import Terminal

_CLEANUP_SECONDS = 2


class Debugger:
    def __init__(
        self, nursery: trio.Nursery, notify: Notify, caught_up: Callable[[], Awaitable[None]]
    ) -> None:
        self.sources = Sources(notify)
        self.breakpoints = Breakpoints(self.sources, notify)
        self.configured = trio.Event()
        """Set once the user's breakpoints are in, which the program waits for."""
        self.run_in_terminal: RunInTerminal | None = None
        """Set if the editor has terminals."""
        self._nursery = nursery
        self._notify = notify
        self._caught_up = caught_up
        self._run: Run | None = None
        self._is_restarting = False
        self._is_ending = False

    @property
    def is_live(self) -> bool:
        return self._run is not None and self._run.control is not None

    @property
    def is_stopped(self) -> bool:
        return bool(self._run and self._run.control and self._run.control.stop)

    @property
    def control(self) -> RunControl:
        run = self._run
        if run and run.control:
            return run.control
        if run and run.has_started and not run.over.is_set() and getattr(run.options, "no_debug", False):
            raise DebugError("The program runs without debugging: start it again without noDebug.")
        if run and (run.has_started or run.over.is_set()):
            raise Disconnected
        raise DebugError("No program is being debugged yet.")

    @property
    def options(self) -> LaunchOptions | AttachOptions:
        if self._run is None:
            raise DebugError("No program is being debugged yet.")
        return self._run.options

    async def begin(self, options: LaunchOptions | AttachOptions) -> None:
        """Launches or attaches. After a failure or a cancellation, another try may follow."""
        if self._run is not None:
            raise DebugError("This session already has its program: start another session.")
        try:
            await self._start(options)
        except BaseException:
            self._run = None
            raise

    async def restart(self, options: LaunchOptions | AttachOptions) -> None:
        """Launches or attaches afresh, keeping the breakpoints. If that fails, the session is over."""
        old = self._run
        if old is None or not old.has_started or self._is_restarting:
            raise DebugError("The program is still starting: restart it once it runs.")
        if old.over.is_set():
            raise DebugError("The session is over: start another.")
        self._is_restarting = True
        try:
            await old.end()
            old.retract()
            if self._is_ending:
                raise Disconnected
            await self._start(options)
        except BaseException:
            self._notify(Finished(None))
            raise
        finally:
            self._is_restarting = False

    async def end(self, *, terminate: bool | None = None) -> None:
        """Ends the program or lets it run on; by default, only one that we launched is ended."""
        if self._run is not None:
            self._is_ending = self._run.has_started
            await self._run.end(terminate)

    async def terminate(self) -> None:
        """Ends the program. One that we launched and that is running may first clean up."""
        if self.configured.is_set() and (run := self._running_launch()) and run.debuggee:
            run.debuggee.ask_to_end()
            with trio.move_on_after(_CLEANUP_SECONDS):
                await run.over.wait()
        await self.end(terminate=True)

    def take_input(self, line: str) -> bool:
        """Gives a line to a launched program, if that is running."""
        if (run := self._running_launch()) and run.debuggee:
            run.debuggee.type(line + "\n")
            return True
        return False

    def _running_launch(self) -> Run | None:
        run = self._run
        if run is None or run.debuggee is None or not run.has_started or run.over.is_set():
            return None
        return None if self.is_stopped else run

    async def _start(self, options: LaunchOptions | AttachOptions) -> None:
        debuggee = self._debuggee(options) if isinstance(options, LaunchOptions) else None
        self.sources.configure(options.source_file_map, [os.path.abspath(options.cwd or "")])

        def take_control(engine: Engine, notify: Notify) -> RunControl:
            return RunControl(engine, options, self.breakpoints, self.sources, self.configured, notify)

        run = self._run = Run(options, debuggee, self._notify)

        async def live() -> None:
            exit_code = await run.live(take_control, self.breakpoints.disconnect)
            if run.has_started and not (self._is_restarting and run.was_ended):
                self._notify(Finished(exit_code))

        self._nursery.start_soon(live)
        await run.started()

    def _debuggee(self, options: LaunchOptions) -> Debuggee:
        console = options.console or ("externalTerminal" if options.external_console else "internalConsole")
        if console == "internalConsole":
            return Console(options.stdin_file, self._notify, self._caught_up, self._nursery)
        if self.run_in_terminal is None:
            raise DebugError(f'This editor cannot open an {console}: use "console": "internalConsole".')
        if options.stdin_file:
            raise DebugError('A program in a terminal reads from it: remove stdinFile or "console".')
        title = os.path.basename(options.program)
        return Terminal(self.run_in_terminal, external=console == "externalTerminal", title=title)
