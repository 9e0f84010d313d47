"""A method as an IL listing, which stands in for source that is not at hand."""

import json
from bisect import bisect_right
from functools import cached_property

from mono_dap.symbols import il
from mono_dap.symbols.binary import SymbolError
from mono_dap.symbols.definitions import MethodDef
from mono_dap.symbols.documents import file_name
from mono_dap.symbols.il import Instruction, MemberReference
from mono_dap.symbols.model import Document, SequencePoint
from mono_dap.symbols.signatures import (
    ArraySig,
    ByRefSig,
    GenericSig,
    NamedSig,
    PointerSig,
    PrimitiveSig,
    TypeParameterSig,
    TypeSig,
)

_PRIMITIVES = {
    "BOOLEAN": "bool",
    "I1": "int8",
    "U1": "uint8",
    "I2": "int16",
    "U2": "uint16",
    "I4": "int32",
    "U4": "uint32",
    "I8": "int64",
    "U8": "uint64",
    "R4": "float32",
    "R8": "float64",
    "I": "native int",
    "U": "native uint",
    "TYPEDBYREF": "typedref",
}
_INDENT = "    "


def list_method(method: MethodDef) -> Listing:
    """The listing of a method. Its lines can be mapped to IL offsets without its text being made."""
    return Listing(method)


class Listing:
    def __init__(self, method: MethodDef) -> None:
        self.method = method
        owner = method.declaring_type.full_name.replace("+", ".")
        self.document = Document(f"{owner}.{method.name}.il".replace("/", "."), None, b"")
        self._instructions = il.instructions(method)
        self._local_types = method.body.local_types if method.body else ()
        self._first_line = 4 + (len(self._local_types) + 2 if self._local_types else 0)

    def point_at(self, il_offset: int) -> SequencePoint:
        """The line of the instruction at an offset."""
        index = max(0, bisect_right(self._instructions, il_offset, key=lambda each: each.offset) - 1)
        offset = self._instructions[index].offset if self._instructions else 0
        line = self._first_line + index if self._instructions else 2
        return SequencePoint(offset, self.document, line, 1, line, 1, False)

    @cached_property
    def stops(self) -> tuple[int, ...]:
        """Where Mono can break: at the symbols' statements or, without any, where the stack is empty."""
        if self.method.assembly.symbols:
            return tuple(point.il_offset for point in self._source_points.values())
        depths = il.stack_depths(self.method)
        return tuple(i.offset for i in self._instructions if not depths[i.offset] or i.name == "ret")

    def resolve(self, line: int) -> SequencePoint | None:
        """The last place at or before a line's instruction where Mono can break."""
        index = max(0, line - self._first_line)
        if index >= len(self._instructions) or not self.stops:
            return None
        return self.point_at(
            self.stops[max(0, bisect_right(self.stops, self._instructions[index].offset) - 1)]
        )

    @cached_property
    def _source_points(self) -> dict[int, SequencePoint]:
        symbols = self.method.assembly.symbols
        found = symbols.method(self.method.token) if symbols else None
        return {
            point.il_offset: point for point in (found.sequence_points if found else ()) if not point.hidden
        }

    @cached_property
    def text(self) -> str:
        method = self.method
        header = [f"// {method.assembly.name}, method {method.token:#010x}", self._declaration(), "{"]
        body = [*self._locals(), *map(self._instruction, self._instructions), *self._clauses()]
        return "\n".join([*header, *(_INDENT + _one_line(line) for line in body), "}", ""])

    def stretch(self, il_offset: int) -> str:
        """On one line, the IL from an offset through the next call, or to the end of its statement."""
        taken: list[Instruction] = []
        for each in self._instructions:
            if each.offset >= il_offset:
                if taken and (each.offset in self.stops or taken[-1].name in il.CALLS):
                    break
                taken.append(each)
        return _one_line(f"{_label(il_offset)}: " + "; ".join(map(self._operation, taken)))

    def _declaration(self) -> str:
        method = self.method
        parameters = ", ".join(f"{self._type(p.type)} {p.name}".rstrip() for p in method.parameters)
        generic = f"<{', '.join(method.generic_parameters)}>" if method.generic_parameters else ""
        name = f"{method.declaring_type.full_name.replace('+', '/')}::{method.name}{generic}"
        kind = "static" if method.is_static else "instance"
        return _one_line(f".method {kind} {self._type(method.return_type)} {name}({parameters})")

    def _locals(self) -> list[str]:
        if not self._local_types:
            return []
        symbols = self.method.assembly.symbols
        found = symbols.method(self.method.token) if symbols else None
        names = {local.slot: f"  // {local.name}" for local in (found.locals if found else ())}
        rows = [
            f"{_INDENT}{self._type(t)} V_{slot}{names.get(slot, '')}"
            for slot, t in enumerate(self._local_types)
        ]
        return [".locals (", *rows, ")"]

    def _clauses(self) -> list[str]:
        rows = []
        for clause in self.method.body.clauses if self.method.body else ():
            detail = f" {self._type(clause.catch_type)}" if clause.catch_type else ""
            if clause.filter_offset is not None:
                detail = f" {_label(clause.filter_offset)}"
            guarded = f"{_label(clause.try_start)} to {_label(clause.try_end)}"
            handler = f"{_label(clause.handler_start)} to {_label(clause.handler_end)}"
            rows.append(f".try {guarded} {clause.kind.name.lower()}{detail} handler {handler}")
        return rows

    def _operation(self, instruction: Instruction) -> str:
        try:
            operand = self._operand(instruction)
        except SymbolError:
            operand = f"{instruction.token:#010x}"
        return f"{instruction.name} {operand}".rstrip()

    def _instruction(self, instruction: Instruction) -> str:
        text = f"{_label(instruction.offset)}: {self._operation(instruction)}"
        if point := self._source_points.get(instruction.offset):
            text = f"{text:<40}  // {file_name(point.document.path)}:{point.line}"
        return text

    def _operand(self, instruction: Instruction) -> str:
        assembly, kind, operand = self.method.assembly, instruction.operand_kind, instruction.operand
        if operand is None:
            return ""
        if isinstance(operand, tuple):
            return f"({', '.join(map(_label, operand))})"
        if isinstance(operand, float) or kind.endswith(("InlineI", "InlineI8")):
            return repr(operand)
        if instruction.targets:
            return _label(operand)
        if kind.endswith("InlineVar"):
            return self._argument(operand) if "arg" in instruction.name else f"V_{operand}"
        if kind == "InlineString":
            return json.dumps(assembly.metadata.user_string(operand & 0xFFFFFF), ensure_ascii=False)
        if (table := il.table_of(operand)).startswith("Type"):
            return self._type(assembly.signatures.in_row(table, operand & 0xFFFFFF))
        return self._member(il.member(assembly, operand))

    def _argument(self, index: int) -> str:
        names = ["this"] * (not self.method.is_static) + [p.name for p in self.method.parameters]
        return (names[index] if index < len(names) else "") or str(index)

    def _member(self, member: MemberReference) -> str:
        # The signature's type parameters are the member's own, not this method's.
        text = f"{'instance ' * member.has_this}{self._type(member.type, named=False)} "
        text += f"{self._type(member.owner)}::{member.name}" if member.owner else member.name
        if member.type_arguments:
            text += f"<{', '.join(map(self._type, member.type_arguments))}>"
        if member.parameters is not None:
            text += f"({', '.join(self._type(each, named=False) for each in member.parameters)})"
        return text

    def _type(self, signature: TypeSig, *, named: bool = True) -> str:
        match signature:
            case PrimitiveSig(code):
                return _PRIMITIVES.get(code.name, code.name.lower())
            case NamedSig():
                scope = f"[{signature.scope}]" if signature.scope else ""
                return "valuetype " * signature.is_value_type + scope + signature.full_name.replace("+", "/")
            case GenericSig(definition, arguments):
                return f"{self._type(definition)}<{', '.join(self._type(a, named=named) for a in arguments)}>"
            case ArraySig(element, rank):
                return f"{self._type(element, named=named)}[{',' * (rank - 1)}]"
            case PointerSig(element):
                return self._type(element, named=named) + "*"
            case ByRefSig(element):
                return self._type(element, named=named) + "&"
            case TypeParameterSig(index, of_method):
                names = (self.method if of_method else self.method.declaring_type).generic_parameters
                return "!" * (1 + of_method) + (names[index] if named and index < len(names) else str(index))
        return "method *"


def _label(offset: int) -> str:
    return f"IL_{offset:04x}"


def _one_line(text: str) -> str:
    """Obfuscators put line breaks into names, which would shift every line below."""
    if text.isprintable():
        return text
    return "".join(each if each.isprintable() else ascii(each)[1:-1] for each in text)
