"""Running, stepping, jumping and pausing."""

from mono_dap.dap.client import Json
from mono_dap.dap.describing import SourceArgument
from mono_dap.dap.registry import Arguments, request
from mono_dap.dap.session import Session
from mono_dap.debugger.jumps import check_jump, jump_targets
from mono_dap.debugger.statements import written_calls
from mono_dap.debugger.stepping import Granularity, StepRequest
from mono_dap.engine.errors import DebugError
from mono_dap.engine.interface import ManagedFrame, StepDepth


class StepArguments(Arguments):
    thread_id: int
    granularity: Granularity = "line"
    target_id: int | None = None


class StepInTargetsArguments(Arguments):
    frame_id: int


class GotoTargetsArguments(Arguments):
    source: SourceArgument
    line: int
    column: int | None = None


class GotoArguments(Arguments):
    thread_id: int
    target_id: int


@request("continue")
async def resume(session: Session, arguments: Arguments) -> Json:
    await session.debugger.control.resume()
    return {"allThreadsContinued": True}


@request("next", supportsSteppingGranularity=True)
async def step_over(session: Session, arguments: StepArguments) -> None:
    await session.debugger.control.step(
        StepRequest(arguments.thread_id, StepDepth.OVER, arguments.granularity)
    )


@request("stepIn")
async def step_in(session: Session, arguments: StepArguments) -> None:
    target = None if arguments.target_id is None else session.step_targets[arguments.target_id]
    await session.debugger.control.step(
        StepRequest(arguments.thread_id, StepDepth.INTO, arguments.granularity, target)
    )


@request("stepOut")
async def step_out(session: Session, arguments: StepArguments) -> None:
    await session.debugger.control.step(
        StepRequest(arguments.thread_id, StepDepth.OUT, arguments.granularity)
    )


@request("pause", holds_events=True)
async def pause(session: Session, arguments: Arguments) -> None:
    await session.debugger.control.pause()


@request("stepInTargets", needs_stop=True, supportsStepInTargetsRequest=True)
async def step_in_targets(session: Session, arguments: StepInTargetsArguments) -> Json:
    frame = session.frames[arguments.frame_id]
    top = await _top_frame(session, frame.thread)
    is_top = top is not None and (type(frame), frame.handle) == (type(top), top.handle)
    calls = written_calls(frame) if is_top and isinstance(frame, ManagedFrame) else []
    return {"targets": [{"id": session.step_targets.add(call), "label": call.label} for call in calls]}


@request("gotoTargets", needs_stop=True, supportsGotoTargetsRequest=True)
async def goto_targets(session: Session, arguments: GotoTargetsArguments) -> Json:
    client, source = session.client, session.describer.source_in(arguments.source)
    frame = await _top_frame(session, session.debugger.control.require_stop().cause.thread)
    position = client.line_in(arguments.line), client.column_in(arguments.column)
    points = jump_targets(frame, session.debugger.sources, source, *position) if frame else []
    return {
        "targets": [
            {"id": session.jump_targets.add((frame, point.il_offset)), "label": f"Line {point.line}"}
            | client.span(point.line, point.column, point.end_line, point.end_column)
            for point in points
            if frame
        ]
    }


@request("goto", needs_stop=True, holds_events=True)
async def goto(session: Session, arguments: GotoArguments) -> None:
    frame, il_offset = session.jump_targets[arguments.target_id]
    if frame.thread != arguments.thread_id:
        raise DebugError(f"Only thread {frame.thread}, which caused the stop, can be moved there.")
    check_jump(frame, il_offset)
    await session.debugger.control.jump(frame, il_offset)


async def _top_frame(session: Session, thread: int) -> ManagedFrame | None:
    top = next(iter(await session.debugger.control.engine.frames(thread)), None)
    return top if isinstance(top, ManagedFrame) else None
