"""Pointers, spans and the sizes of unmanaged types."""

from collections.abc import Sequence
from functools import partial

from mono_dap.csharp import numbers, tree
from mono_dap.csharp.conversions import implicitly
from mono_dap.csharp.data import DECIMAL, integer
from mono_dap.csharp.errors import CompileError, null_reference, outside_array
from mono_dap.csharp.runtime import Runtime, usable
from mono_dap.csharp.spelling import type_name
from mono_dap.csharp.tree import Expression
from mono_dap.engine.relations import field_named, underlying
from mono_dap.engine.types import Method, Type
from mono_dap.engine.values import Composite, Primitive, Value
from mono_dap.symbols import ElementType as E

_WORD = 8
_SIZES = {E.BOOLEAN: 1, E.R4: 4, E.R8: 8, E.I: _WORD, E.U: _WORD, E.PTR: _WORD} | {
    code: (limits.stop - limits.start).bit_length() // 8 for code, limits in numbers.RANGES.items()
}
_LAYOUT_MASK, _SEQUENTIAL = 0x18, 0x08


def size_of(of: Type) -> int:
    return _layout(of)[0]


def _layout(of: Type) -> tuple[int, int]:
    """Size and alignment."""
    if size := _SIZES.get(underlying(of).code):
        return size, size
    if of.name == DECIMAL:
        return 16, _WORD
    definition = of.definition
    if of.code != E.VALUETYPE or definition is None:
        raise CompileError(f"{type_name(of)} has no fixed size: it is not an unmanaged type.")
    if definition.flags & _LAYOUT_MASK != _SEQUENTIAL and len(of.instance_fields) > 1:
        raise CompileError(f"The runtime chooses the layout of {type_name(of)}: use Marshal.SizeOf.")
    table, packing, least = definition.assembly.metadata["ClassLayout"], _WORD, 1
    for row in table.rows_with("Parent", definition.token & 0xFFFFFF):
        packing, least = table.cell(row, "PackingSize") or _WORD, table.cell(row, "ClassSize") or 1
    end, widest = 0, 1
    for field in of.instance_fields:
        size, alignment = _layout(field.type)
        alignment = min(alignment, packing)
        end, widest = end + -end % alignment + size, max(widest, alignment)
    return max(end + -end % widest, least), widest


def _target_type(pointer: Expression) -> Type:
    if pointer.type.code != E.PTR or pointer.type.element is None:
        raise CompileError(f"{type_name(pointer.type)} is not a pointer.")
    return pointer.type.element


def pointee(pointer: Expression) -> Expression:
    of = _target_type(pointer)
    return tree.Perform(of, partial(_read, of, size_of(of)), [pointer])


async def _read(of: Type, size: int, runtime: Runtime, pointer: Value) -> Value:
    if not isinstance(pointer, Primitive) or not pointer.value:
        raise null_reference()
    return usable(await runtime.engine.read_pointer(runtime.frame, integer(pointer), of, size))


def offset(symbol: str, pointer: Expression, count: Expression) -> Expression:
    """`p + n` and `p - n`."""
    of, stride = pointer.type, size_of(_target_type(pointer)) * (1 if symbol == "+" else -1)
    operands = [pointer, implicitly(count, of.system.primitive(E.I8))]
    return tree.Compute(of, lambda p, n: Primitive(of, (address(p) + integer(n) * stride) % 2**64), operands)


def address(pointer: Value) -> int:
    return integer(pointer) if isinstance(pointer, Primitive) else 0


def operate(symbol: str, left: Expression, right: Expression) -> Expression:
    """A binary operator with a pointer on its left."""
    if symbol in numbers.COMPARISONS and (right.type.code == E.PTR or tree.is_null_literal(right)):
        return tree.test(lambda a, b: numbers.COMPARISONS[symbol](address(a), address(b)), left, right)
    if symbol == "-" and right.type is left.type:
        long, size = left.type.system.primitive(E.I8), size_of(_target_type(left))
        return tree.Compute(
            long, lambda a, b: Primitive(long, (address(a) - address(b)) // size), [left, right]
        )
    if symbol not in ("+", "-"):
        raise CompileError(f"The operator {symbol} cannot be applied to a pointer and that operand.")
    return offset(symbol, left, right)


async def of_span(
    runtime: Runtime, method: Method, this: Value | None, arguments: Sequence[Value]
) -> Value | None:
    """A span cannot be passed to a call, so its members are answered by reading."""
    start, length = field_named(method.owner, "_pointer"), field_named(method.owner, "_length")
    if not (this and start and length):
        return None
    count, of = await runtime.field(this, length), method.owner.arguments[0]
    match method.definition.name, await runtime.field(this, start):
        case "get_Length", _:
            return count
        case "get_IsEmpty", _:
            return tree.boolean(of, not integer(count))
        case "get_Item", Composite(fields=[first]):
            if not 0 <= (at := integer(arguments[0])) < integer(count):
                raise outside_array()
            where = integer(first) + at * (size_of(of) if of.is_value_type else _WORD)
            return usable(await runtime.engine.read_pointer(runtime.frame, where, of, None))
    return None
