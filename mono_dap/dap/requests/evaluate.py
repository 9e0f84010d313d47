"""Expressions: evaluating, assigning and completing them."""

import re

from msgspec import structs

from mono_dap.csharp.tree import Variable
from mono_dap.dap.client import Json
from mono_dap.dap.registry import Arguments, request
from mono_dap.dap.requests.variables import ValueFormat, describe_row
from mono_dap.dap.session import Session
from mono_dap.debugger.children import rows_of
from mono_dap.debugger.display import Format
from mono_dap.debugger.inspector import Look
from mono_dap.debugger.rows import Expandable, Item, Row
from mono_dap.debugger.scopes import place_of
from mono_dap.debugger.stack import has_native_source
from mono_dap.engine.errors import DebugError
from mono_dap.engine.interface import Frame, ManagedFrame
from mono_dap.engine.values import String
from mono_dap.symbols import ElementType
lazy from mono_dap.csharp.completions import complete
lazy from mono_dap.debugger.native_variables import native_row

MAX_COPIED_UNITS = 16 * 1024 * 1024
_PRIMARY = re.compile(r"[$@\w.]+(\[\w+\][\w.]*)*")


class InFrame(Arguments):
    frame_id: int | None = None
    format: ValueFormat | None = None


class EvaluateArguments(InFrame, kw_only=True):
    expression: str
    context: str | None = None


class SetExpressionArguments(InFrame, kw_only=True):
    expression: str
    value: str


class SetVariableArguments(Arguments):
    variables_reference: int
    name: str
    value: str
    format: ValueFormat | None = None


class CompletionsArguments(InFrame, kw_only=True):
    text: str
    column: int
    line: int | None = None


@request(
    "evaluate",
    needs_stop=True,
    title="Evaluating",
    supportsEvaluateForHovers=True,
    supportsClipboardContext=True,
)
async def evaluate(session: Session, arguments: EvaluateArguments) -> Json:
    frame, context = await frame_for(session, arguments.frame_id), arguments.context
    text, format = _format(arguments.format).split(arguments.expression)
    body = await _evaluated(session, frame, text, text, format, context)
    if context == "repl" and session.client.supports_invalidated_event and re.search(r"[=(]|\+\+|--", text):
        session.emit("invalidated", {"areas": ["variables"]})
    return {"result": body.pop("value"), **body}


@request("setExpression", needs_stop=True, supportsSetExpression=True)
async def set_expression(session: Session, arguments: SetExpressionArguments) -> Json:
    target, format = _format(arguments.format).split(arguments.expression)
    return await _assign(
        session, await frame_for(session, arguments.frame_id), target, arguments.value, format
    )


@request("setVariable", needs_stop=True, supportsSetVariable=True)
async def set_variable(session: Session, arguments: SetVariableArguments) -> Json:
    container, name = session.containers[arguments.variables_reference], arguments.name
    if not (target := await path_of(container, name)):
        raise DebugError(f"{name} is not a variable that can be set here.")
    return await _assign(session, container.frame, target, arguments.value, _format(arguments.format))


async def path_of(container: Expandable, name: str) -> str | None:
    """The expression for one of its rows."""
    if name not in container.paths:
        index = re.fullmatch(r"\[(\d{1,10})\]", name) if container.indexed else None
        items = await (container.elements(int(index[1]), 1) if index else container.members())
        container.paths.update((each.name, each.path) for each in items)
    return container.paths.get(name)


@request("completions", needs_stop=True, supportsCompletionsRequest=True, completionTriggerCharacters=["."])
async def completions(session: Session, arguments: CompletionsArguments) -> Json:
    client, frame = session.client, await frame_for(session, arguments.frame_id)
    if not isinstance(frame, ManagedFrame):
        return {"targets": []}
    lines = arguments.text.split("\n")
    row = 0 if arguments.line is None else min(max(client.line_in(arguments.line) - 1, 0), len(lines) - 1)
    units = max((client.column_in(arguments.column) or 1) - 1, 0)
    typed = lines[row].encode("utf-16-le")[: 2 * units].decode("utf-16-le", "ignore")
    exception = session.debugger.control.inspector.exceptions.get(frame.thread)
    place = place_of(frame.method, frame.il_offset)
    _, found = complete("\n".join([*lines[:row], typed]), place, exception.type if exception else None)
    return {"targets": [{"label": name, "type": kind} for name, kind in found]}


def _format(format: ValueFormat | None) -> Format:
    return Format(hex=format is not None and format.hex)


async def frame_for(session: Session, frame_id: int | None) -> Frame:
    """The frame of that id, or else the user's innermost one on the thread that stopped."""
    if frame_id is not None:
        return session.frames[frame_id]
    control = session.debugger.control
    if not (frames := await control.stack(control.require_stop().cause.thread)):
        raise DebugError("The thread has no frames: choose another.")
    return next((f for f in frames if control.user_code.owns(f) or has_native_source(f)), frames[0])


async def _assign(session: Session, frame: Frame, target: str, value: str, format: Format) -> Json:
    # An editor offers a char as it was shown, with its number in front.
    value = re.sub(r"^\s*(0x)?[\da-f]+\s+(?=')", "", value)
    return await _evaluated(session, frame, f"{target} = {value}", target, format, None)


async def _evaluated(
    session: Session, frame: Frame, text: str, path: str, format: Format, context: str | None
) -> Json:
    inspector, path = session.debugger.control.inspector, path.strip()
    operand = path if _PRIMARY.fullmatch(path) else f"({path})"
    if not isinstance(frame, ManagedFrame):
        machine = inspector.machine_for(frame)
        variable = await machine.native_evaluate(frame, text, passive=context == "hover")
        return _result(session, native_row(machine, frame, variable, operand))
    try:
        value, root = await inspector.evaluate(frame, text, passive=context == "hover")
    finally:
        inspector.changes += context != "hover"
    if root.type.code == ElementType.VOID:
        return _result(session, Row(path, "The expression has been evaluated and has no value.", "void"))
    if isinstance(value, String) and context in ("clipboard", "repl") and value.length > len(value.prefix):
        value = structs.replace(
            value, prefix=await inspector.engine.read_text(value, 0, min(value.length, MAX_COPIED_UNITS))
        )
    item = Item(path, value, operand, root.tuple_names if isinstance(root, Variable) else ())
    (row,) = await rows_of(Look(inspector, frame), [item], format)
    return _result(session, row)


def _result(session: Session, row: Row) -> Json:
    body = describe_row(session, row)
    return {key: body[key] for key in body if key not in ("name", "evaluateName")}
