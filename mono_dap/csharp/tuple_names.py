"""Carries the names of tuple elements through generic methods and lambdas, as types alone cannot."""

from collections.abc import Iterator, Sequence

from mono_dap.csharp import tuples
from mono_dap.csharp.tree import Call, Expression, FieldRead, Variable
from mono_dap.engine.types import Type
from mono_dap.symbols import TypeParameterSig


class TupleNames:
    """The names that one expression has met for each tuple type. A name counts if they all agree on it."""

    def __init__(self) -> None:
        self._met: dict[Type, set[tuple[str | None, ...]]] = {}

    def note(self, of: Type, names: Sequence[str | None]) -> None:
        """`names` are in the order of TupleElementNamesAttribute: each tuple's own, then its parts'."""
        rest = list(names)
        for each in _tuples_in(of) if any(names) else ():
            count = len(tuples.element_types(each))
            self._met.setdefault(each, set()).add(tuple(rest[:count]))
            del rest[:count]

    def element(self, target: Expression, name: str) -> Expression | None:
        if isinstance(target, Call | FieldRead):
            declared = (
                target.method.definition.return_type
                if isinstance(target, Call)
                else target.field.definition.type
            )
            if not isinstance(declared, TypeParameterSig):
                return None
        places = {names.index(name) for names in self._met.get(target.type, ()) if name in names}
        if len(places) != 1 or isinstance(target, Variable):
            return None
        return tuples.elements(target)[places.pop()]


def _tuples_in(of: Type) -> Iterator[Type]:
    if tuples.element_types(of):
        yield of
    for part in (*of.arguments, *filter(None, [of.element])):
        yield from _tuples_in(part)
