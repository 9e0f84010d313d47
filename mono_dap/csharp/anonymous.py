"""Anonymous types, which exist only on our side."""

from collections.abc import Mapping
from functools import lru_cache
from itertools import pairwise

from mono_dap.csharp.data import Made
from mono_dap.csharp.errors import CompileError, null_reference
from mono_dap.csharp.spelling import type_name
from mono_dap.csharp.syntax import Syntax
from mono_dap.csharp.tree import Compute, Expression
from mono_dap.engine.types import Type, TypeSystem
from mono_dap.engine.values import Value
from mono_dap.symbols import ElementType as E


class Anonymous(Type):
    def __init__(self, system: TypeSystem, members: tuple[tuple[str, Type], ...]) -> None:
        listed = ", ".join(f"{type_name(of)} {name}" for name, of in members)
        super().__init__(system, E.CLASS, f"<anonymous type: {listed}>")
        self.base = system.primitive(E.OBJECT)
        self.members = dict(members)


_interned = lru_cache(maxsize=1024)(Anonymous)


def declarators(syntax: Syntax) -> dict[str, Syntax]:
    """The members of `new { A = x, y.B }`, whose names and values the grammar gives as one flat list."""
    found: dict[str, Syntax] = {}
    parts = iter(syntax.children)
    for before, token in pairwise(syntax.tokens[1:]):
        if before == "=" or (named := next(parts, None)) is None:
            continue
        value = next(parts) if token == "=" else named
        while named.kind not in ("identifier", "generic_name"):
            if not named.kind.endswith(
                ("member_access_expression", "conditional_access_expression", "member_binding_expression")
            ):
                raise CompileError(f"The member {value.brief} needs a name: write Name = {value.brief}.")
            named = named.children[-1]
        if found.setdefault(named.name, value) is not value:
            raise CompileError(f"An anonymous object cannot have two members named {named.name}.")
    return found


def new(system: TypeSystem, members: Mapping[str, Expression]) -> Expression:
    for name, value in members.items():
        if value.type.code == E.VAR:
            raise CompileError(f"The member {name} cannot be a bare {value.type.name}: add a cast.")
    of = _interned(system, tuple((name, value.type) for name, value in members.items()))
    return Compute(
        of,
        lambda *values: Made(of, 0, 0, None, tuple(zip(members, values, strict=True))),
        [*members.values()],
    )


def member(target: Expression, name: str) -> Expression | None:
    if not isinstance(target.type, Anonymous) or name not in target.type.members:
        return None
    index = list(target.type.members).index(name)

    def read(value: Value) -> Value:
        if not isinstance(value, Made):
            raise null_reference()
        return value.members[index][1]

    return Compute(target.type.members[name], read, [target])
