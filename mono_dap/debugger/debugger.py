"""One debugging session from before its launch to after its end."""

import os
from collections.abc import Awaitable, Callable
from contextlib import AbstractAsyncContextManager, aclosing

import trio

from mono_dap.debugger.breakpoints import Breakpoints
from mono_dap.debugger.control import RunControl
from mono_dap.debugger.debuggee import Debuggee
from mono_dap.debugger.notices import Finished, Notice, Notify, Output, Stopped
from mono_dap.debugger.options import LaunchOptions
from mono_dap.debugger.sources import Sources
from mono_dap.engine.errors import DebugError, Disconnected, describe
from mono_dap.engine.interface import Engine


class Debugger:
    def __init__(
        self, nursery: trio.Nursery, notify: Notify, caught_up: Callable[[], Awaitable[None]]
    ) -> None:
        self.sources = Sources(notify)
        self.breakpoints = Breakpoints(self.sources, notify)
        self.configured = trio.Event()
        """Set once the user's breakpoints are in, which the program waits for."""
        self._nursery = nursery
        self._notify = notify
        self._caught_up = caught_up
        self._control: RunControl | None = None
        self._life: trio.CancelScope | None = None
        self._over = trio.Event()

    @property
    def is_live(self) -> bool:
        return self._control is not None

    @property
    def control(self) -> RunControl:
        if self._control is None:
            raise Disconnected if self._over.is_set() else DebugError("No program is being debugged yet.")
        return self._control

    async def launch(self, options: LaunchOptions) -> None:
        if self._life is not None:
            raise DebugError("This session already has its program: start another session.")
        self.sources.configure(options.source_file_map, [os.path.abspath(options.cwd or "")])
        self._life, self._over = trio.CancelScope(), trio.Event()
        if failure := await self._nursery.start(self._live, options, self._life):
            self._life = None
            raise failure

    async def terminate(self) -> None:
        """Ends the program, and returns once it and everything that we started for it are gone."""
        if self._life is not None:
            self._life.cancel()
            await self._over.wait()

    async def _live(
        self,
        options: LaunchOptions,
        life: trio.CancelScope,
        task_status: trio.TaskStatus[BaseException | None],
    ) -> None:
        failure: BaseException = DebugError("The launch was cancelled.")
        started = False
        exit_code = None
        debuggee = Debuggee(options, self._notify, self._caught_up, self._nursery)

        def notify(notice: Notice) -> None:
            if isinstance(notice, Stopped):
                debuggee.drain_output()
            self._notify(notice)

        try:
            async with aclosing(debuggee):
                with life:
                    async with _open_engine(options, debuggee) as engine:
                        self._control = RunControl(
                            engine, options, self.breakpoints, self.sources, self.configured, notify
                        )
                        started = True
                        task_status.started(None)
                        try:
                            ended = await self._control.run()
                        finally:
                            self._control = None
                            self.breakpoints.disconnect()
                            if life.cancel_called:
                                debuggee.kill()
                        if ended.problem:
                            raise DebugError(ended.problem)
                    exit_code = await debuggee.exit_code()
        except Exception as error:  # noqa: BLE001 - whatever went wrong, the session must end in order.
            failure = DebugError(describe(error))
            if started:
                self._notify(Output("console", f"{failure}\n"))
        self._over.set()
        if started:
            self._notify(Finished(exit_code))
        else:
            task_status.started(failure)


def _open_engine(options: LaunchOptions, debuggee: Debuggee) -> AbstractAsyncContextManager[Engine]:
    search_paths = options.symbol_search_paths
    if options.engine == "native":
        from mono_dap.engine import native

        return native.launch(
            debuggee.spawn, debugger_path=options.native_debugger_path, search_paths=search_paths
        )
    from mono_dap.engine import soft

    return soft.launch(debuggee.spawn, search_paths=search_paths)
