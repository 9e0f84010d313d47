"""Tuples, which are made and taken apart on our side."""

from collections.abc import Sequence
from functools import partial

from mono_dap.csharp import tree
from mono_dap.csharp.data import wrapped
from mono_dap.csharp.errors import CompileError
from mono_dap.csharp.tree import Expression
from mono_dap.engine.relations import generic
from mono_dap.engine.types import Type
from mono_dap.engine.values import Composite, Value

REST = 7
"""How many elements a tuple holds itself. The others are in a tuple in its last field."""


def is_tuple(of: Type) -> bool:
    return of.name.startswith("System.ValueTuple`")


def element_types(of: Type) -> list[Type]:
    """Empty unless it is a tuple."""
    if not is_tuple(of):
        return []
    return [*of.arguments[:REST], *(each for rest in of.arguments[REST:] for each in element_types(rest))]


def tuple_type(types: Sequence[Type]) -> Type:
    arguments = [*types[:REST], tuple_type(types[REST:])] if len(types) > REST else types
    found = generic(types[0], "System", f"ValueTuple`{len(arguments)}", *arguments)
    if found.definition is None:
        raise CompileError("This runtime's core library has no tuples: they need Mono 5 or newer.")
    return found


def elements(whole: Expression) -> list[Expression]:
    """Each evaluates `whole` anew."""
    fields = whole.type.instance_fields if element_types(whole.type) else ()
    reads: list[Expression] = [tree.FieldRead(field.type, whole, field) for field in fields]
    return reads[:REST] + [each for rest in reads[REST:] for each in elements(rest)]


def tuple_items(value: Composite) -> list[Value]:
    rest = value.fields[REST:]
    return [
        *value.fields[:REST],
        *(tuple_items(rest[0]) if rest and isinstance(rest[0], Composite) else ()),
    ]


def literal(items: Sequence[Expression], names: tuple[str | None, ...] = ()) -> Expression:
    of = tuple_type([each.type for each in items])
    return tree.Tuple(of, partial(_make, of), items, names)


def _make(of: Type, *values: Value) -> Value:
    if len(values) > REST:
        values = (*values[:REST], _make(of.arguments[REST], *values[REST:]))
    return Composite(of, tuple(map(wrapped, values, of.arguments, strict=False)))
