"""Tuples, which are made and taken apart on our side."""

from collections.abc import Sequence
from functools import partial

from mono_dap.csharp import tree
from mono_dap.csharp.data import wrapped
from mono_dap.csharp.tree import Expression
from mono_dap.engine.relations import generic
from mono_dap.engine.types import Type
from mono_dap.engine.values import Composite, Value

_REST = 7


def element_types(of: Type) -> list[Type]:
    """Empty unless it is a tuple."""
    if not of.name.startswith("System.ValueTuple`"):
        return []
    return [*of.arguments[:_REST], *(each for rest in of.arguments[_REST:] for each in element_types(rest))]


def tuple_type(types: Sequence[Type]) -> Type:
    arguments = [*types[:_REST], tuple_type(types[_REST:])] if len(types) > _REST else types
    return generic(types[0], "System", f"ValueTuple`{len(arguments)}", *arguments)


def elements(whole: Expression) -> list[Expression]:
    """Each evaluates `whole` anew."""
    fields = whole.type.instance_fields if element_types(whole.type) else ()
    reads: list[Expression] = [tree.FieldRead(field.type, whole, field) for field in fields]
    return reads[:_REST] + [each for rest in reads[_REST:] for each in elements(rest)]


def literal(items: Sequence[Expression], names: tuple[str | None, ...] = ()) -> Expression:
    of = tuple_type([each.type for each in items])
    return tree.Tuple(of, partial(_make, of), items, names)


def _make(of: Type, *values: Value) -> Value:
    if len(values) > _REST:
        values = (*values[:_REST], _make(of.arguments[_REST], *values[_REST:]))
    return Composite(of, tuple(map(wrapped, values, of.arguments)))
