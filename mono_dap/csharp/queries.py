"""Translates query syntax into calls of Where, Select and their kin, as the language defines it."""

import re
from collections.abc import Callable, Mapping

from mono_dap.csharp import access, anonymous
from mono_dap.csharp.functions import function
from mono_dap.csharp.syntax import Syntax
from mono_dap.csharp.tree import Expression
lazy from mono_dap.csharp.binder import Binder

Scope = Mapping[str, Expression]


def translate(binder: Binder, syntax: Syntax) -> Expression:
    first, *clauses = syntax.children
    query = _Query(binder, _source(binder, first, binder.value(first.children[-1])), first["name"].name)
    for clause in clauses:
        query.add(clause, is_only=len(clauses) == 1)
    return query.source


def _source(binder: Binder, clause: Syntax, source: Expression) -> Expression:
    if "type" not in clause.fields:
        return source
    return access.call(binder, source, "Cast", [], [binder.type(clause["type"])])


class _Query:
    """Once there are several range variables, each element is an anonymous object that holds them all."""

    def __init__(self, binder: Binder, source: Expression, name: str) -> None:
        self._binder = binder
        self.source = source
        self._names = [name]

    def add(self, clause: Syntax, *, is_only: bool) -> None:
        parts, binder = clause.children, self._binder
        match clause.kind:
            case "identifier":
                self._names = [clause.name]
            case "where_clause":
                self._call("Where", self._lambda(parts[0]))
            case "select_clause":
                if is_only or [parts[0].text] != self._names:
                    self._call("Select", self._lambda(parts[0]))
            case "group_clause":
                self._call("GroupBy", self._lambda(parts[1]), self._lambda(parts[0]))
            case "order_by_clause":
                rest = clause.text.removeprefix("orderby")
                for index, key in enumerate(parts):
                    rest = rest.partition(key.text)[2]
                    direction = "Descending" if re.match(r"\s*descending", rest) else ""
                    rest = rest.partition(",")[2]
                    self._call(("ThenBy" if index else "OrderBy") + direction, self._lambda(key))
            case "let_clause":
                name = parts[0].name
                extend = self._over(
                    lambda scope: self._pack({**scope, name: binder.value_with(parts[1], scope)})
                )
                self._call("Select", extend)
                self._names = [*self._names, name]
            case "from_clause":
                inner = self._over(lambda scope: _source(binder, clause, binder.value_with(parts[-1], scope)))
                self._pair("SelectMany", clause["name"].name, inner)
            case "join_clause":
                into = parts[-1] if parts[-1].kind == "join_into_clause" else None
                variable, other, left, right = (parts[:-1] if into else parts)[-4:]
                inner_key = function(
                    self.source.type, 1, lambda each: binder.value_with(right, {variable.name: each})
                )
                arguments = (_source(binder, clause, binder.value(other)), self._lambda(left), inner_key)
                self._pair(
                    "GroupJoin" if into else "Join", (into.children[0] if into else variable).name, *arguments
                )

    def _call(self, method: str, *arguments: Expression) -> None:
        self.source = access.call(self._binder, self.source, method, arguments)

    def _pair(self, method: str, name: str, *arguments: Expression) -> None:
        both = function(self.source.type, 2, lambda old, new: self._pack({**self._unpack(old), name: new}))
        self._call(method, *arguments, both)
        self._names = [*self._names, name]

    def _lambda(self, body: Syntax) -> Expression:
        return self._over(lambda scope: self._binder.value_with(body, scope))

    def _over(self, body: Callable[[Scope], Expression]) -> Expression:
        return function(self.source.type, 1, lambda element: body(self._unpack(element)))

    def _pack(self, scope: Scope) -> Expression:
        return anonymous.new(self.source.type.system, scope)

    def _unpack(self, element: Expression) -> Scope:
        if len(self._names) == 1:
            return {self._names[0]: element}
        return {name: found for name in self._names if (found := anonymous.member(element, name))}
