"""What the IL of a statement says about stepping through it."""

import re

from msgspec import Struct

from mono_dap.debugger.generated import CURRENT_FIELDS, is_move_next
from mono_dap.debugger.sources import stopping_offsets
from mono_dap.engine.interface import ManagedFrame, StepDepth
from mono_dap.engine.types import Method
from mono_dap.symbols import ClauseKind, GenericSig, NamedSig, TypeSig
lazy from mono_dap.symbols import il
lazy from mono_dap.symbols.il import Instruction

_RET = 0x2A
_CALL_BYTES = 5
_MACHINERY = re.compile(r"^Async\w+MethodBuilder\.|Awaiter\.|\.GetAwaiter$|^<|\.<(?!.*>g__)")


class Call(Struct, frozen=True):
    offset: int
    end: int
    name: str
    owner: str
    may_enumerate: bool
    native_entry: str | None
    """The C function behind a P/Invoke."""

    @property
    def label(self) -> str:
        if self.name == ".ctor":
            return f"new {self.owner}"
        return f"{self.owner}.{re.sub(r'^[gs]et_|^<.*>g__|[|].*', '', self.name)}"


def _instructions(method: Method, start: int, end: int | None) -> list[Instruction]:
    return [
        i for i in il.instructions(method.definition) if start <= i.offset and (end is None or i.offset < end)
    ]


def calls(method: Method, start: int = 0, end: int | None = None) -> list[Call]:
    found, assembly, previous = [], method.definition.assembly, ""
    for each in _instructions(method, start, end):
        # The JIT makes a delegate in place, with no sequence point after it.
        is_call, previous = each.name in il.CALLS and not previous.endswith("ftn"), each.name
        if is_call:
            callee = il.member(assembly, each.token)
            takes_sequence = any(
                _simple_name(each).startswith("IEnumera") for each in callee.parameters or ()
            )
            may_enumerate = callee.name == "MoveNext" or (takes_sequence and not callee.definition)
            target = assembly.method(callee.definition) if callee.definition else None
            entry = target.pinvoke_entry if target and target.is_pinvoke else None
            found.append(
                Call(each.offset, each.end, callee.name, _simple_name(callee.owner), may_enumerate, entry)
            )
    return found


def _simple_name(signature: TypeSig | None) -> str:
    named = signature.definition if isinstance(signature, GenericSig) else signature
    return named.path[-1].partition("`")[0] if isinstance(named, NamedSig) else ""


def statement_end(frame: ManagedFrame) -> int | None:
    return next((offset for offset in stopping_offsets(frame.method) if offset > frame.il_offset), None)


def line_end(frame: ManagedFrame) -> int | None:
    """Where the code of the frame's line ends. mcs gives each call a sequence point of its own."""
    symbols = frame.method.symbols
    here = symbols.point_at(frame.il_offset) if symbols else None
    if symbols is None or here is None:
        return statement_end(frame)
    later = (p for p in symbols.sequence_points if p.il_offset > frame.il_offset and not p.hidden)
    return next((point.il_offset for point in later if point.line != here.line), None)


def remaining_calls(frame: ManagedFrame) -> list[Call]:
    return calls(frame.method, frame.il_offset, line_end(frame))


def return_offsets(frame: ManagedFrame) -> list[int]:
    """Where the calls left on the frame's line come back to.

    The JIT may leave no sequence point before a `throw`, and the agent says so in the program's output.
    """
    throws = {
        each.offset for each in _instructions(frame.method, frame.il_offset, None) if each.name == "throw"
    }
    return [call.end for call in remaining_calls(frame) if call.end not in throws]


def written_calls(frame: ManagedFrame) -> list[Call]:
    """The calls left on the frame's line, without those that drive an async method."""
    return [call for call in remaining_calls(frame) if not _MACHINERY.search(f"{call.owner}.{call.name}")]


def is_yield(frame: ManagedFrame) -> bool:
    """Whether what is left of the frame's line hands a value to an iterator's consumer."""
    definition = frame.method.definition
    if not is_move_next(definition):
        return False
    stores = (
        each for each in _instructions(frame.method, frame.il_offset, line_end(frame)) if each.name == "stfld"
    )
    return any(il.member(definition.assembly, each.token).name in CURRENT_FIELDS for each in stores)


def resumptions(method: Method) -> list[int]:
    """Where an async method has the result of each `await`."""
    return [call.end for call in calls(method) if call.name == "GetResult"]


def final_handler(method: Method) -> range:
    """The catch block that the compiler wraps around an async method."""
    clauses = method.definition.body.clauses if method.definition.body else ()
    if clauses and clauses[-1].kind is ClauseKind.CATCH:
        return range(clauses[-1].handler_start, clauses[-1].handler_end)
    return range(0)


def depth_for_leaving(frame: ManagedFrame) -> StepDepth | None:
    """Stepping over a method's end stops in the calling statement, where an engine would finish that too."""
    body, symbols = frame.method.definition.body, frame.method.symbols
    if body is None or frame.il_offset < 0:
        return None
    if symbols is None:
        return StepDepth.INTO if body.il[frame.il_offset] == _RET else None
    points = symbols.sequence_points
    end = next((point.il_offset for point in points if point.il_offset > frame.il_offset), len(body.il))
    rest = body.il[frame.il_offset : end]
    if len(rest) < _CALL_BYTES and (rest == bytes([_RET]) or (end == len(body.il) and rest[-1] == _RET)):
        # No call is left, so the next of the user's code is where the caller or the next callback goes on.
        return StepDepth.INTO
    return StepDepth.OUT if len(points) == 1 else None
