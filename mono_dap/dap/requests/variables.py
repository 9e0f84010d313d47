"""Scopes and variables."""

from typing import Literal

from mono_dap.dap.client import Json
from mono_dap.dap.registry import Arguments, Count, request
from mono_dap.dap.session import Session
from mono_dap.debugger.variables import Locals, Variable, _variables
from mono_dap.engine.interface import ManagedFrame


class ScopesArguments(Arguments):
    frame_id: int


class VariablesArguments(Arguments):
    variables_reference: int
    filter: Literal["indexed", "named"] | None = None
    start: Count = 0
    count: Count = 0


@request("scopes", needs_stop=True)
async def scopes(session: Session, arguments: ScopesArguments) -> Json:
    frame = session.frames[arguments.frame_id]
    if not isinstance(frame, ManagedFrame):
        return {"scopes": []}
    reference = session.containers.add(Locals(session.debugger.control.inspector, frame))
    scope = {
        "name": "Locals",
        "presentationHint": "locals",
        "variablesReference": reference,
        "expensive": False,
    }
    return {"scopes": [scope]}


@request("variables", needs_stop=True)
async def variables(session: Session, arguments: VariablesArguments) -> Json:
    container = session.containers[arguments.variables_reference]
    if arguments.filter == ("named" if container.indexed else "indexed"):
        return {"variables": []}
    rows = await container.rows(arguments.start, arguments.count or None)
    return {"variables": [_variable(session, row) for row in rows]}


class EvaluateArguments(Arguments):
    expression: str
    frame_id: int | None = None


@request("evaluate", needs_stop=True)
async def evaluate(session: Session, arguments: EvaluateArguments) -> Json:
    control = session.debugger.control
    frames = await control.engine.frames(control.require_stop().cause.thread)
    frame = frames[0] if arguments.frame_id is None else session.frames[arguments.frame_id]
    assert isinstance(frame, ManagedFrame)
    value, _ = await control.inspector.evaluate(frame, arguments.expression)
    body = _variable(session, _variables(control.engine, [""], [value])[0])
    return {
        "result": body.pop("value"),
        "type": body["type"],
        "variablesReference": body["variablesReference"],
    }


def _variable(session: Session, row: Variable) -> Json:
    body: Json = {"name": row.name, "value": row.text, "type": row.type, "variablesReference": 0}
    if row.children:
        body["variablesReference"] = session.containers.add(row.children)
        if row.children.indexed:
            body["indexedVariables"] = row.children.indexed
    return body
