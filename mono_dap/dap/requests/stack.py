"""Threads and their stacks."""

from mono_dap.dap.client import Json
from mono_dap.dap.registry import Arguments, Count, request
from mono_dap.dap.session import Session
from mono_dap.debugger.stack import Label, view_frame
from mono_dap.engine.interface import Frame, ManagedFrame


class StackTraceArguments(Arguments):
    thread_id: int
    start_frame: Count = 0
    levels: Count = 0


@request("threads")
async def threads(session: Session, arguments: Arguments) -> Json:
    found = await session.debugger.control.engine.threads() if session.debugger.is_live else []
    return {
        "threads": [
            {
                "id": thread.id,
                "name": thread.name or ("Main Thread" if thread.id == 1 else f"Thread {thread.id}"),
            }
            for thread in found
        ]
    }


@request("stackTrace", needs_stop=True, supportsDelayedStackTraceLoading=True)
async def stack_trace(session: Session, arguments: StackTraceArguments) -> Json:
    control = session.debugger.control
    frames = await control.stack(arguments.thread_id)
    page = frames[arguments.start_frame :][: arguments.levels or None]
    return {"stackFrames": [_stack_frame(session, frame) for frame in page], "totalFrames": len(frames)}


def _stack_frame(session: Session, frame: Frame) -> Json:
    control = session.debugger.control
    stop = control.stop
    as_il = (
        stop is not None
        and stop.shows_il
        and frame is stop.stacks[frame.thread][0]
        and frame.thread == stop.cause.thread
    )
    view = view_frame(frame, session.debugger.sources, control.user_code, as_il=as_il)
    body: Json = {"id": session.frames.add(frame), "name": view.name, "line": 0, "column": 0}
    if at := view.position:
        body["source"] = session.describer.source(at.source)
        if not view.is_user_code and "sourceReference" in body["source"]:
            body["source"]["presentationHint"] = "deemphasize"
        body |= session.client.span(at.line, at.column, at.end_line, at.end_column)
    if not view.is_user_code:
        body["presentationHint"] = "label" if isinstance(frame, Label) else "subtle"
    if frame.address is not None:
        body["instructionPointerReference"] = hex(frame.address)
    elif session.client.supports_memory_references and type(frame) is ManagedFrame:
        body["instructionPointerReference"] = f"frame:{body['id']}"
    return body
