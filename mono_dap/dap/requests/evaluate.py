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
from mono_dap.debugger.rows import Item
from mono_dap.debugger.scopes import place_of
from mono_dap.engine.errors import DebugError
from mono_dap.engine.interface import ManagedFrame
from mono_dap.engine.values import String
from mono_dap.symbols import ElementType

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
    frame, context = await _frame(session, arguments.frame_id), arguments.context
    text, format = _format(arguments.format).split(arguments.expression)
    body = await _evaluated(session, frame, text, text, format, context)
    if context == "repl" and session.client.supports_invalidated_event and re.search(r"[=(]|\+\+|--", text):
        session.emit("invalidated", {"areas": ["variables"]})
    return {"result": body.pop("value"), **body}


@request("setExpression", needs_stop=True, supportsSetExpression=True)
async def set_expression(session: Session, arguments: SetExpressionArguments) -> Json:
    target, format = _format(arguments.format).split(arguments.expression)
    return await _assign(session, await _frame(session, arguments.frame_id), target, arguments.value, format)


@request("setVariable", needs_stop=True, supportsSetVariable=True)
async def set_variable(session: Session, arguments: SetVariableArguments) -> Json:
    container, name = session.containers[arguments.variables_reference], arguments.name
    if name not in container.paths:
        index = re.fullmatch(r"\[(\d{1,10})\]", name) if container.indexed else None
        items = await (container.elements(int(index[1]), 1) if index else container.members())
        container.paths.update((each.name, each.path) for each in items)
    if not (target := container.paths.get(name)):
        raise DebugError(f"{name} is not a variable that can be set here.")
    return await _assign(session, container.look.frame, target, arguments.value, _format(arguments.format))


@request("completions", needs_stop=True, supportsCompletionsRequest=True, completionTriggerCharacters=["."])
async def completions(session: Session, arguments: CompletionsArguments) -> Json:
    from mono_dap.csharp.completions import complete

    client, frame = session.client, await _frame(session, arguments.frame_id)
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


async def _frame(session: Session, frame_id: int | None) -> ManagedFrame:
    control = session.debugger.control
    if frame_id is None:
        frames = await control.engine.frames(control.require_stop().cause.thread)
        frame = next(filter(control.user_code.owns, frames), frames[0] if frames else None)
    else:
        frame = session.frames[frame_id]
    if not isinstance(frame, ManagedFrame):
        raise DebugError("This frame has no managed code: choose one that has.")
    return frame


async def _assign(session: Session, frame: ManagedFrame, target: str, value: str, format: Format) -> Json:
    # An editor offers a char as it was shown, with its number in front.
    value = re.sub(r"^\s*(0x)?[\da-f]+\s+(?=')", "", value)
    return await _evaluated(session, frame, f"{target} = {value}", target, format, None)


async def _evaluated(
    session: Session, frame: ManagedFrame, text: str, path: str, format: Format, context: str | None
) -> Json:
    inspector = session.debugger.control.inspector
    try:
        value, root = await inspector.evaluate(frame, text, passive=context == "hover")
    finally:
        inspector.changes += context != "hover"
    if root.type.code == ElementType.VOID:
        return {
            "value": "The expression has been evaluated and has no value.",
            "type": "void",
            "variablesReference": 0,
        }
    if isinstance(value, String) and context in ("clipboard", "repl") and value.length > len(value.prefix):
        value = structs.replace(
            value, prefix=await inspector.engine.read_text(value, 0, min(value.length, MAX_COPIED_UNITS))
        )
    path = path.strip()
    item = Item(
        path,
        value,
        path if _PRIMARY.fullmatch(path) else f"({path})",
        root.tuple_names if isinstance(root, Variable) else (),
    )
    (row,) = await rows_of(Look(inspector, frame), [item], format)
    body = describe_row(session, row)
    return {key: body[key] for key in body if key not in ("name", "evaluateName")}
