"""Running, stepping and pausing."""

from typing import Literal

from mono_dap.dap.client import Json
from mono_dap.dap.registry import Arguments, request
from mono_dap.dap.session import Session
from mono_dap.engine.interface import StepDepth


class StepArguments(Arguments):
    thread_id: int
    granularity: Literal["statement", "line", "instruction"] = "line"


@request("continue")
async def resume(session: Session, arguments: Arguments) -> Json:
    await session.debugger.control.resume()
    return {"allThreadsContinued": True}


@request("next")
async def step_over(session: Session, arguments: StepArguments) -> None:
    await _step(session, arguments, StepDepth.OVER)


@request("stepIn")
async def step_in(session: Session, arguments: StepArguments) -> None:
    await _step(session, arguments, StepDepth.INTO)


@request("stepOut")
async def step_out(session: Session, arguments: StepArguments) -> None:
    await _step(session, arguments, StepDepth.OUT)


@request("pause", holds_events=True)
async def pause(session: Session, arguments: Arguments) -> None:
    await session.debugger.control.pause()


async def _step(session: Session, arguments: StepArguments, depth: StepDepth) -> None:
    await session.debugger.control.step(arguments.thread_id, depth, by_line=arguments.granularity == "line")
