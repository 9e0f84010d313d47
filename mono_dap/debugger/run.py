"""One run of the program, from its launch or our attaching until it ends or we let go."""

import signal
from collections.abc import Callable
from contextlib import AbstractAsyncContextManager, aclosing, nullcontext, suppress

import trio

from mono_dap.debugger import engines
from mono_dap.debugger.command_line import command_line
from mono_dap.debugger.control import RunControl
from mono_dap.debugger.debuggee import Debuggee
from mono_dap.debugger.notices import Notice, Notify, Output, ProcessStarted, Stopped
from mono_dap.debugger.options import AttachOptions, LaunchOptions
from mono_dap.engine.errors import DebugError, describe
from mono_dap.engine.events import ModulesLoaded, ModuleUnloaded, ThreadExited, ThreadStarted
from mono_dap.engine.interface import Engine
from mono_dap.engine.modules import Module
from mono_dap.engine.process import Preparation, shell_code

_DETACH_SECONDS = 2

TakeControl = Callable[[Engine, Notify], RunControl]


class Run:
    def __init__(
        self, options: LaunchOptions | AttachOptions, debuggee: Debuggee | None, notify: Notify
    ) -> None:
        self.options = options
        self.debuggee = debuggee
        self.control: RunControl | None = None
        self.has_started = False
        self.over = trio.Event()
        self._tell = notify
        self._life = trio.CancelScope()
        self._settled = trio.Event()
        self._failure = "cancelled"
        self._terminates = debuggee is not None
        self._threads: set[int] = set()
        self._modules: set[Module] = set()

    @property
    def was_ended(self) -> bool:
        return self._life.cancel_called

    async def started(self) -> None:
        """Returns once the program is ours, or raises why not. Cancelling this gives up the run."""
        try:
            await self._settled.wait()
        except trio.Cancelled:
            if not self.has_started:
                await self.end()
                raise
        if not self.has_started:
            raise DebugError(self._failure)

    async def end(self, terminate: bool | None = None) -> None:
        """Returns once we have let go, and all that was to end is gone."""
        if terminate is not None and self.has_started and not self.was_ended:
            self._terminates = terminate
        self._life.cancel()
        if self.debuggee and self._terminates and self.has_started and not self.over.is_set():
            self.debuggee.kill()  # At once, since that ends whatever is waiting for it.
        with trio.CancelScope(shield=True):
            await self.over.wait()

    def retract(self) -> None:
        """Tells the user that the run's threads and modules are gone."""
        for thread in sorted(self._threads):
            self._tell(ThreadExited(thread))
        for module in self._modules:
            self._tell(ModuleUnloaded(module))

    async def live(self, take_control: TakeControl, give_up_control: Callable[[], None]) -> int | None:
        """Lasts as long as the run, and gives the program's exit code if that is known."""
        status = None
        try:
            async with aclosing(self.debuggee) if self.debuggee else nullcontext():
                with self._life:
                    if isinstance(self.options, LaunchOptions) and self.options.no_debug:
                        await self._spawn(Preparation())
                        self._note_start()
                    else:
                        async with self._open_engine() as engine:
                            self.control = take_control(engine, self._notify)
                            try:
                                status = await self._debug(self.control)
                            finally:
                                self.control = None
                                give_up_control()
                    if self.debuggee:
                        status = await self.debuggee.status()
                if self.debuggee and self.was_ended and not self._terminates:
                    self.debuggee.release()
        except Exception as error:  # noqa: BLE001 - whatever went wrong, the session must end in order.
            self._failure = describe(error)
            if self.has_started:
                self._tell(Output("console", f"{self._failure}\n"))
        if status is not None and status < 0:
            self._tell(
                Output("console", f"The program was ended by a signal: {signal.strsignal(-status)}.\n")
            )
        self._settled.set()
        self.over.set()
        return None if status is None else shell_code(status)

    async def _debug(self, control: RunControl) -> int | None:
        if isinstance(self.options, AttachOptions):
            self._tell(ProcessStarted(self.options.target, self.options.pid, "attach"))
        self._note_start()
        try:
            ended = await control.run()
        finally:
            if self.debuggee and self.was_ended and not self._terminates:
                with trio.move_on_after(_DETACH_SECONDS, shield=True), suppress(DebugError):
                    await control.engine.detach()
        if ended.problem:
            raise DebugError(ended.problem)
        if self.debuggee is None and ended.exit_code is None:
            self._tell(Output("console", "The connection to the program closed without an exit code.\n"))
        return ended.exit_code

    def _open_engine(self) -> AbstractAsyncContextManager[Engine]:
        if isinstance(self.options, LaunchOptions):
            return engines.launch(self.options, self._spawn)
        return engines.attach(
            self.options, lambda text: self._tell(Output("console", text)), lambda: self._terminates
        )

    async def _spawn(self, preparation: Preparation) -> int:
        assert self.debuggee and isinstance(self.options, LaunchOptions)
        pid = await self.debuggee.start(command_line(self.options, preparation), preparation)
        self._tell(ProcessStarted(self.options.program, pid, "launch"))
        return pid

    def _note_start(self) -> None:
        self.has_started = True
        self._settled.set()

    def _notify(self, notice: Notice) -> None:
        match notice:
            case Stopped() if self.debuggee:
                self.debuggee.drain_output()
            case ThreadStarted():
                self._threads.add(notice.thread)
            case ThreadExited():
                self._threads.discard(notice.thread)
            case ModulesLoaded():
                self._modules.update(notice.modules)
            case ModuleUnloaded():
                self._modules.discard(notice.module)
        self._tell(notice)
