"""Binds a whole expression, and binds it again if that needs the real type of one of its parts."""

from collections.abc import Mapping, Sequence

from msgspec import Struct

from mono_dap.csharp import operators, tree
from mono_dap.csharp.access import Meaning, NotInStaticType
from mono_dap.csharp.binder import Binder
from mono_dap.csharp.conversions import cast
from mono_dap.csharp.errors import CompileError
from mono_dap.csharp.place import Home, Place
from mono_dap.csharp.syntax import Syntax, parse
from mono_dap.csharp.tree import Expression
from mono_dap.engine.types import Type
from mono_dap.engine.values import Null, Value
from mono_dap.symbols import ElementType as E


class Bound(Struct, frozen=True):
    root: Expression
    homes: tuple[Home, ...]
    """The variables that it uses."""


def bind(text: str, place: Place, exception: Type | None, *, as_condition: bool) -> Bound:
    """`exception` is the type of `$exception`, if there is one."""
    return _bind(parse(text), place, exception, as_condition, {})


def _bind(
    syntax: Syntax, place: Place, exception: Type | None, as_condition: bool, known: Mapping[int, Value]
) -> Bound:
    binder = Binder(place, exception, known)
    try:
        root = binder.value(syntax, may_be_void=True)
    except NotInStaticType as error:
        missing = error
        try:
            part = _bind(missing.receiver, place, exception, False, known)
        except CompileError:
            raise missing from None

        def rebind(value: Value) -> tuple[Expression, Sequence[Home]]:
            if isinstance(value, Null):
                raise CompileError(str(missing))
            bound = _bind(syntax, place, exception, as_condition, {**known, id(missing.receiver): value})
            return bound.root, bound.homes

        return Bound(tree.Late(part.root.type, part.root, rebind), part.homes)
    if isinstance(root, tree.Untyped):
        raise CompileError(f"A {root.type.name} has no type of its own: pass it to a method or cast it.")
    if as_condition:
        root = operators.as_condition(root)
    elif root.type.name in (tree.NULL, tree.DEFAULT):
        root = cast(root, place.owner.system.primitive(E.OBJECT), None)
    return Bound(root, tuple(binder.homes))


def meaning_of(text: str, place: Place, exception: Type | None) -> Meaning:
    return Binder(place, exception).meaning(parse(text))
