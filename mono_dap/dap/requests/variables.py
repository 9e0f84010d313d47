"""Scopes and variables."""

from collections.abc import Sequence
from typing import Literal

from msgspec import structs

from mono_dap.dap.client import Json
from mono_dap.dap.registry import Arguments, Count, request
from mono_dap.dap.session import Session
from mono_dap.debugger.children import rows_of
from mono_dap.debugger.display import Format
from mono_dap.debugger.inspector import Look
from mono_dap.debugger.rows import Container, Expandable, Item, Row, ranges, source_of
from mono_dap.debugger.scopes import place_of
from mono_dap.debugger.variables import Locals, Statics
from mono_dap.engine.errors import DebugError
from mono_dap.engine.interface import ManagedFrame
lazy from mono_dap.debugger.native_variables import NativeLocals, Registers

MAX_ROWS = 100_000
_ROWS_WITHOUT_PAGING = 100
_ROWS_UNASKED = 10_000


class ValueFormat(Arguments):
    hex: bool = False


class ScopesArguments(Arguments):
    frame_id: int


class VariablesArguments(Arguments):
    variables_reference: int
    filter: Literal["indexed", "named"] | None = None
    start: Count = 0
    count: Count = 0
    format: ValueFormat | None = None


@request("scopes", needs_stop=True)
async def scopes(session: Session, arguments: ScopesArguments) -> Json:
    frame = session.frames[arguments.frame_id]
    control, found = session.debugger.control, []
    if isinstance(frame, ManagedFrame):
        look = Look(control.inspector, frame)
        found.append(_scope(session, "Locals", Locals(look, Format())) | {"presentationHint": "locals"})
        # Some editors open every scope at every stop, so this one runs no getters.
        statics = Statics(look, Format(), place_of(frame.method, frame.il_offset).owner, getters=False)
        if statics.named:
            found.append(_scope(session, "Statics", statics))
    if (machine := control.engine.machine) and frame.address is not None:
        if not isinstance(frame, ManagedFrame):
            found.append(
                _scope(session, "Locals", NativeLocals(machine, frame)) | {"presentationHint": "locals"}
            )
        registers = _scope(session, "Registers", Registers(machine, frame))
        found.append(registers | {"presentationHint": "registers", "expensive": True})
    return {"scopes": found}


def _scope(session: Session, name: str, container: Expandable) -> Json:
    return {"name": name, "variablesReference": session.containers.add(container), "expensive": False}


@request("variables", needs_stop=True, title="Reading variables", supportsValueFormattingOptions=True)
async def variables(session: Session, arguments: VariablesArguments) -> Json:
    container = session.containers[arguments.variables_reference]
    indexed = 0 if arguments.filter == "named" else container.indexed
    start, end = arguments.start, arguments.start + arguments.count if arguments.count else None
    wanted = range(indexed)[start:end]
    if arguments.count and len(wanted) > MAX_ROWS:
        raise DebugError(f"At most {MAX_ROWS} elements are given at once: ask for fewer.")
    limit = _ROWS_UNASKED if session.client.supports_variable_paging else _ROWS_WITHOUT_PAGING
    items: Sequence[Item | Row] = []
    if len(wanted) > limit and not arguments.count:
        items = ranges(container, wanted)
    elif wanted:
        items = await container.elements(wanted.start, len(wanted))
    if arguments.filter != "indexed" and (end is None or end > indexed):
        named = await container.members()
        items = [*items, *named[max(0, start - indexed) : None if end is None else end - indexed]]
    if isinstance(whole := source_of(container), Container):
        format = whole.format
        if arguments.format:
            format = structs.replace(format, hex=arguments.format.hex)
        items = await rows_of(whole.look, items, format)
    rows = [row for row in items if isinstance(row, Row)]
    container.paths.update((row.name, row.path) for row in rows)
    return {"variables": [describe_row(session, row) for row in rows]}


def describe_row(session: Session, row: Row) -> Json:
    body: Json = {"name": row.name, "value": row.text, "variablesReference": 0}
    if session.client.supports_variable_type:
        body["type"] = row.type
    if row.path:
        body["evaluateName"] = row.path
    if children := row.children:
        body["variablesReference"] = session.containers.add(children)
        if children.indexed:
            body["indexedVariables"] = children.indexed
        if children.named is not None:
            body["namedVariables"] = children.named
    if row.memory and session.client.supports_memory_references:
        memory = row.memory
        body["memoryReference"] = (
            hex(memory) if isinstance(memory, int) else f"object:{session.objects.add(memory)}"
        )
    if row.is_virtual or row.is_property:
        body["presentationHint"] = {"kind": "virtual" if row.is_virtual else "property"}
    return body
