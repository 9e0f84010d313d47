"""Starting and ending a session, and giving up a request."""

from typing import Any

from mono_dap.dap.client import Client, Json
from mono_dap.dap.configuration import configure
from mono_dap.dap.registry import Arguments, capabilities, request
from mono_dap.dap.session import Session
from mono_dap.debugger.options import AttachOptions, LaunchOptions


class RestartArguments(Arguments):
    arguments: dict[str, Any] | None = None


class DisconnectArguments(Arguments):
    terminate_debuggee: bool | None = None


class CancelArguments(Arguments):
    request_id: int | None = None
    progress_id: str | None = None


@request("initialize", holds_events=True)
async def initialize(session: Session, arguments: Client) -> Json:
    session.describer.client = arguments
    session.progress.is_wanted = arguments.supports_progress_reporting

    async def run_in_terminal(command: list[str], cwd: str, title: str, external: bool) -> None:
        kind = "external" if external else "integrated"
        folder = arguments.path_out(cwd)
        await session.ask("runInTerminal", {"kind": kind, "title": title, "cwd": folder, "args": command})

    if arguments.supports_run_in_terminal_request:
        session.debugger.run_in_terminal = run_in_terminal
    session.emit("initialized", {})
    return capabilities()


@request("launch", cancellable=True, patient=True, title="Starting the program")
async def launch(session: Session, arguments: Json) -> None:
    await session.debugger.begin(configure(session, "launch", arguments, LaunchOptions))


@request("attach", cancellable=True, patient=True, title="Waiting for the program")
async def attach(session: Session, arguments: Json) -> None:
    await session.debugger.begin(configure(session, "attach", arguments, AttachOptions))


@request("configurationDone", supportsConfigurationDoneRequest=True)
async def configuration_done(session: Session, arguments: Arguments) -> None:
    session.debugger.configured.set()


@request(
    "restart", cancellable=True, patient=True, title="Restarting the program", supportsRestartRequest=True
)
async def restart(session: Session, arguments: RestartArguments) -> None:
    options = session.debugger.options
    if arguments.arguments:
        options = configure(session, "restart", arguments.arguments, type(options))
    await session.debugger.restart(options)


@request("terminate", holds_events=True, supportsTerminateRequest=True)
async def terminate(session: Session, arguments: Arguments) -> None:
    await session.debugger.terminate()


@request("disconnect", supportTerminateDebuggee=True)
async def disconnect(session: Session, arguments: DisconnectArguments) -> None:
    await session.debugger.end(terminate=arguments.terminate_debuggee)
    session.closed.set()


@request("cancel", supportsCancelRequest=True)
async def cancel(session: Session, arguments: CancelArguments) -> None:
    session.progress.cancel(arguments.request_id, arguments.progress_id)
