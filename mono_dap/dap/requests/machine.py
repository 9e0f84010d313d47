"""The machine level: instructions, memory, and breakpoints on both."""

import base64
from typing import Annotated, Literal

from msgspec import Meta

from mono_dap.dap.client import Json
from mono_dap.dap.registry import Arguments, Count, request
from mono_dap.dap.requests.breakpoints import Conditional, replace_breakpoints
from mono_dap.dap.requests.evaluate import frame_for, path_of
from mono_dap.dap.session import Session
from mono_dap.debugger.breakpoints import Group, Spec
from mono_dap.debugger.frame_names import method_name
from mono_dap.debugger.sources import listing_of
from mono_dap.engine.errors import DebugError, Disconnected
from mono_dap.engine.interface import ManagedFrame
from mono_dap.engine.machine import AddressSpot, Instruction
lazy from mono_dap.debugger.fields import field_named

MAX_BYTES = 16 * 1024 * 1024
MAX_INSTRUCTIONS = 10_000
_ADDRESSES = range(1 << 64)


class AtAddress(Arguments):
    memory_reference: str
    offset: int = 0


class DisassembleArguments(AtAddress, kw_only=True):
    instruction_offset: Annotated[int, Meta(ge=-MAX_INSTRUCTIONS, le=MAX_INSTRUCTIONS)] = 0
    instruction_count: Annotated[int, Meta(ge=0, le=MAX_INSTRUCTIONS)]


class ReadMemoryArguments(AtAddress, kw_only=True):
    count: Annotated[Count, Meta(le=MAX_BYTES)]


class WriteMemoryArguments(AtAddress, kw_only=True):
    data: bytes
    allow_partial: bool = False


class InstructionBreakpoint(Conditional, kw_only=True):
    instruction_reference: str
    offset: int = 0


class SetInstructionBreakpointsArguments(Arguments):
    breakpoints: list[InstructionBreakpoint]


class DataBreakpointInfoArguments(Arguments):
    name: str
    variables_reference: int | None = None
    frame_id: int | None = None


class DataBreakpoint(Conditional, kw_only=True):
    data_id: str
    access_type: Literal["write"] = "write"


class SetDataBreakpointsArguments(Arguments):
    breakpoints: list[DataBreakpoint]


@request("disassemble", needs_stop=True, title="Disassembling", supportsDisassembleRequest=True)
async def disassemble(session: Session, arguments: DisassembleArguments) -> Json:
    address = await _address(session, arguments.memory_reference, arguments.offset)
    machine = await session.debugger.control.engine.open_machine()
    found = await machine.disassemble(address, arguments.instruction_offset, arguments.instruction_count)
    rows, previous = [], None
    for index, each in enumerate(found):
        if each is None:
            # Editors tell rows apart by address, so each gap gets one of its own, in order.
            following = next(((at, later) for at, later in enumerate(found[index:]) if later), None)
            if previous:
                address = max(address, previous.address + len(previous.code) - 1) + 1
            gap = following[1].address - following[0] if following and not previous else address
            address += previous is None and following is None
            rows.append({"address": hex(max(gap, 0)), "instruction": "??", "presentationHint": "invalid"})
        else:
            rows.append(_instruction(session, each, previous))
            previous = each
    return {"instructions": rows}


def _instruction(session: Session, each: Instruction, previous: Instruction | None) -> Json:
    row: Json = {
        "address": hex(each.address),
        "instructionBytes": each.code.hex(" "),
        "instruction": each.text,
    }
    if symbol := method_name(each.method) if each.method else each.symbol:
        row["symbol"] = symbol
    if each.method and each.il_offset is not None and each.il_offset >= 0:
        if place := session.debugger.sources.nearest(ManagedFrame(0, 0, each.method, each.il_offset)):
            point = place.point
            row["location"] = session.describer.source(place.source)
            row |= session.client.span(point.line, point.column, point.end_line, point.end_column)
        if previous is None or (previous.method, previous.il_offset) != (each.method, each.il_offset):
            row["instruction"] += f"    ; {listing_of(each.method.definition).stretch(each.il_offset)}"
    elif each.path and each.line:
        row["location"] = session.describer.source(each.path)
        row["line"] = session.client.line_out(each.line)
    return row


@request("readMemory", needs_stop=True, supportsReadMemoryRequest=True)
async def read_memory(session: Session, arguments: ReadMemoryArguments) -> Json:
    address = await _address(session, arguments.memory_reference, arguments.offset)
    data = await (await session.debugger.control.engine.open_machine()).read_memory(address, arguments.count)
    body: Json = {"address": hex(address), "data": base64.b64encode(data).decode()}
    return body | ({"unreadableBytes": arguments.count - len(data)} if len(data) < arguments.count else {})


@request("writeMemory", needs_stop=True, supportsWriteMemoryRequest=True)
async def write_memory(session: Session, arguments: WriteMemoryArguments) -> Json:
    control = session.debugger.control
    address = await _address(session, arguments.memory_reference, arguments.offset)
    machine, data = await control.engine.open_machine(), arguments.data
    if arguments.allow_partial:
        # A debugger can write whatever it can read.
        data = data[: len(await machine.read_memory(address, len(data)))]
    await machine.write_memory(address, data)
    control.inspector.changes += 1
    if session.client.supports_invalidated_event:
        session.emit("invalidated", {"areas": ["variables"]})
    return {"bytesWritten": len(data)}


@request("setInstructionBreakpoints", holds_events=True, supportsInstructionBreakpoints=True)
async def set_instruction_breakpoints(
    session: Session, arguments: SetInstructionBreakpointsArguments
) -> Json:
    specs = []
    for each in arguments.breakpoints:
        try:
            spot: AddressSpot | str = AddressSpot(
                await _address(session, each.instruction_reference, each.offset)
            )
        except DebugError as error:
            spot = str(error)
        specs.append(Spec(spot=spot, condition=each.condition, hit_condition=each.hit_condition))
    return await replace_breakpoints(session, Group.INSTRUCTIONS, specs)


@request("dataBreakpointInfo", needs_stop=True, supportsDataBreakpoints=True)
async def data_breakpoint_info(session: Session, arguments: DataBreakpointInfoArguments) -> Json:
    control, text = session.debugger.control, arguments.name
    try:
        if arguments.variables_reference:
            container = session.containers[arguments.variables_reference]
            frame, text = container.frame, await path_of(container, text) or ""
        else:
            frame = await frame_for(session, arguments.frame_id)
        if not (text and isinstance(frame, ManagedFrame)):
            raise DebugError("Only writes to the fields of managed objects and types can be watched.")
        spot = await field_named(control.inspector, frame, text)
    except Disconnected:
        raise
    except DebugError as error:
        return {"dataId": None, "description": str(error)}
    name = f"{len(session.watchable) + 1}:{text}"
    session.watchable[name] = spot, control.require_stop()
    return {"dataId": name, "description": text, "accessTypes": ["write"], "canPersist": False}


@request("setDataBreakpoints", holds_events=True)
async def set_data_breakpoints(session: Session, arguments: SetDataBreakpointsArguments) -> Json:
    control = session.debugger.control if session.debugger.is_live else None
    specs = []
    for each in arguments.breakpoints:
        spot, stop = session.watchable.get(each.data_id, (None, None))
        # Once the program has run, only a watch that is in place knows where its object has gone.
        is_known = control and spot and (stop is control.stop or spot in control.spots.placed)
        wanted = spot if is_known else "The program has run since this field was chosen: choose it again."
        specs.append(Spec(spot=wanted, condition=each.condition, hit_condition=each.hit_condition))
    return await replace_breakpoints(session, Group.DATA, specs)


async def _address(session: Session, reference: str, offset: int) -> int:
    """A reference is an address, or names a frame or an object whose address nobody has needed yet."""
    kind, _, number = reference.rpartition(":")
    try:
        address = int(number, 0)
    except ValueError:
        raise DebugError(f"{reference!r} is not an address: write one such as 0x7f0012345678.") from None
    if kind:
        machine = await session.debugger.control.engine.open_machine()
        if kind == "frame":
            frame = session.frames[address]
            same = (each for each in await machine.native_frames(frame.thread) if each.handle == frame.handle)
            address = next((each.address for each in same if type(each) is type(frame)), None) or -1
        else:
            address = await machine.address_of(session.objects[address])
    if address < 0 or address + offset not in _ADDRESSES:
        raise DebugError(f"{reference} with the offset {offset} is not an address in the program.")
    return address + offset
