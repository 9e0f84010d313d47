"""The names of tuple elements, which types do not carry, also through generic methods and lambdas."""

from collections.abc import Iterator, Sequence

from mono_dap.csharp import tuples
from mono_dap.csharp.place import tuple_names
from mono_dap.csharp.tree import Call, Expression, FieldRead, Tuple, Variable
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
        """An element of a tuple by its name."""
        for own, each in zip(_own_names(target), tuples.elements(target), strict=False):
            if own == name:
                return each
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


def _own_names(target: Expression) -> Sequence[str | None]:
    if isinstance(target, FieldRead):
        return tuple_names(target.field.definition.attributes)
    if isinstance(target, Tuple):
        return target.names
    return target.tuple_names if isinstance(target, Variable) else ()


def _tuples_in(of: Type) -> Iterator[Type]:
    if tuples.element_types(of):
        yield of
    for part in (*of.arguments, *filter(None, [of.element])):
        yield from _tuples_in(part)
