"""Starting and ending a session."""

from mono_dap.dap.client import Client, Json
from mono_dap.dap.registry import Arguments, capabilities, request
from mono_dap.dap.session import Session
from mono_dap.debugger.options import LaunchOptions


@request("initialize", holds_events=True)
async def initialize(session: Session, arguments: Client) -> Json:
    session.describer.client = arguments
    session.emit("initialized", {})
    return capabilities()


@request("launch")
async def launch(session: Session, arguments: LaunchOptions) -> None:
    await session.debugger.launch(arguments)


@request("configurationDone", supportsConfigurationDoneRequest=True)
async def configuration_done(session: Session, arguments: Arguments) -> None:
    session.debugger.configured.set()


@request("terminate", holds_events=True, supportsTerminateRequest=True)
async def terminate(session: Session, arguments: Arguments) -> None:
    await session.debugger.terminate()


@request("disconnect")
async def disconnect(session: Session, arguments: Arguments) -> None:
    await session.debugger.terminate()
    session.closed.set()
