"""A method's IL as instructions, with what their tokens refer to and how deep the stack is before each."""

from collections.abc import Iterator
from functools import lru_cache
from typing import Any

from dncil.cil.body.reader import CilMethodBodyReaderBytes
from dncil.cil.error import MethodBodyFormatError
from msgspec import Struct, structs

from mono_dap.symbols.binary import corrupt
from mono_dap.symbols.body import ClauseKind
from mono_dap.symbols.schema import MEMBER_REF_PARENT, METHOD_DEF_OR_REF, TABLES
from mono_dap.symbols.signatures import PRIMITIVES, ElementType, TypeSig
lazy from mono_dap.symbols.assembly import Assembly
lazy from mono_dap.symbols.definitions import MethodDef

CALLS = frozenset({"call", "callvirt", "calli", "newobj"})
_FIELD_SIGNATURE, _HAS_THIS = 0x06, 0x20
_ENDS_FLOW = frozenset({"Branch", "Return", "Throw"})


class Instruction(Struct, frozen=True):
    offset: int
    end: int
    name: str
    operand: int | float | tuple[int, ...] | None
    """A number, a token, a variable's index or a branch's target offset."""
    operand_kind: str
    """As ECMA-335 names it, such as InlineMethod."""
    opcode: Any

    @property
    def targets(self) -> tuple[int, ...]:
        if isinstance(self.operand, tuple):
            return self.operand
        return (int(self.operand or 0),) if self.operand_kind.endswith("BrTarget") else ()

    @property
    def token(self) -> int:
        assert isinstance(self.operand, int)
        return self.operand

    @property
    def falls_through(self) -> bool:
        return self.opcode.flow_control.name not in _ENDS_FLOW


class MemberReference(Struct, frozen=True):
    """A field, or with `parameters` a method. A bare signature has no owner and no name."""

    owner: TypeSig | None
    name: str
    type: TypeSig
    parameters: tuple[TypeSig, ...] | None = None
    has_this: bool = False
    type_arguments: tuple[TypeSig, ...] = ()
    definition: int | None = None
    """Its token, if the instruction names it as a definition of this assembly."""


@lru_cache(maxsize=256)
def instructions(method: MethodDef) -> tuple[Instruction, ...]:
    """The instructions of a method, which are none if it has no body."""
    return tuple(_decode(method))


def _decode(method: MethodDef) -> Iterator[Instruction]:
    il = method.body.il if method.body else b""
    reader = CilMethodBodyReaderBytes(il)
    while (offset := reader.tell()) < len(il):
        try:
            found = reader.read_instruction(offset)
        except MethodBodyFormatError, IndexError:
            place = f"the body of method {method.token:#010x}"
            raise corrupt(method.assembly.label, place, f"IL_{offset:04x} is no instruction") from None
        operand = found.operand
        if isinstance(operand, list):
            operand = tuple(operand)
        elif not isinstance(operand, int | float | None):
            operand = operand.value if hasattr(operand, "value") else operand.index
        opcode = found.opcode
        yield Instruction(offset, reader.tell(), opcode.name, operand, opcode.operand_type.name, opcode)


def table_of(token: int) -> str:
    return TABLES[token >> 24][0] if token >> 24 in TABLES else ""


def member(assembly: Assembly, token: int) -> MemberReference:
    """The field, method or call signature that a token names."""
    metadata, signatures = assembly.metadata, assembly.signatures
    table, row = table_of(token), token & 0xFFFFFF
    if table == "MethodSpec":
        target, target_row = METHOD_DEF_OR_REF.decode(metadata[table].cell(row, "Method"))
        generic = _member_in(assembly, target, target_row)
        arguments = signatures.type_list(metadata[table].cell(row, "Instantiation"))
        return structs.replace(generic, type_arguments=arguments)
    return _member_in(assembly, table, row)


def _member_in(assembly: Assembly, table: str, row: int) -> MemberReference:
    metadata, signatures = assembly.metadata, assembly.signatures
    if table not in ("Field", "MethodDef", "MemberRef", "StandAloneSig"):
        raise corrupt(assembly.label, "an instruction", f"a member is sought in the table {table or '?'}")
    owner, token = None, None
    if table in ("Field", "MethodDef"):
        found = assembly.field(0x04000000 | row) if table == "Field" else assembly.method(0x06000000 | row)
        owner, token = signatures.named("TypeDef", found.declaring_type.token & 0xFFFFFF), found.token
    parent: TypeSig | None = owner
    if table == "MemberRef":
        parent_table, parent_row = MEMBER_REF_PARENT.decode(metadata[table].cell(row, "Class"))
        parent = signatures.in_row(parent_table, parent_row) if parent_table.startswith("Type") else None
    name = "" if table == "StandAloneSig" else metadata.string(metadata[table].cell(row, "Name"))
    blob = metadata[table].cell(row, "Signature")
    convention = metadata.blob(blob, "a signature").byte()
    if convention == _FIELD_SIGNATURE:
        return MemberReference(parent, name, signatures.field(blob), definition=token)
    result, parameters = signatures.method(blob)
    return MemberReference(parent, name, result, parameters, bool(convention & _HAS_THIS), definition=token)


def stack_depths(method: MethodDef) -> dict[int, int]:
    """The stack's depth before each instruction. Valid IL allows finding that in one forward pass."""
    depths = {}
    for clause in method.body.clauses if method.body else ():
        if clause.kind in (ClauseKind.CATCH, ClauseKind.FILTER):
            depths[clause.handler_start] = 1
        if clause.filter_offset is not None:
            depths[clause.filter_offset] = 1
    for instruction in instructions(method):
        depth = depths.setdefault(instruction.offset, 0) + _stack_effect(method.assembly, instruction)
        if instruction.name.startswith("leave"):
            depth = 0
        for successor in (*instruction.targets, *[instruction.end] * instruction.falls_through):
            depths.setdefault(successor, depth)
    return depths


def _stack_effect(assembly: Assembly, instruction: Instruction) -> int:
    if instruction.name not in CALLS:
        pushed, popped = instruction.opcode.stack_push.name, instruction.opcode.stack_pop.name
        return _operand_count(pushed) - _operand_count(popped)
    called = member(assembly, instruction.token)
    arguments = len(called.parameters or ())
    if instruction.name == "newobj":
        return 1 - arguments
    returns = called.type != PRIMITIVES[ElementType.VOID]
    return returns - arguments - called.has_this - (instruction.name == "calli")


def _operand_count(behaviour: str) -> int:
    return 0 if behaviour in ("Pop0", "Push0", "Varpop", "PopAll") else behaviour.count("_") + 1
