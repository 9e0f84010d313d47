"""Gives syntax its meaning at a place, by C#'s static rules.

The binder knows what names mean. Every other kind of syntax has a rule elsewhere, listed in `_RULES`.
"""

from collections.abc import Callable, Mapping

from mono_dap.csharp import (
    access,
    assignments,
    creation,
    functions,
    interpolation,
    members,
    operations,
    patterns,
    queries,
    tree,
)
from mono_dap.csharp.access import Meaning
from mono_dap.csharp.errors import CompileError
from mono_dap.csharp.literals import literal
from mono_dap.csharp.members import MethodGroup, Receiver
from mono_dap.csharp.names import enclosing_types
from mono_dap.csharp.overloads import Argument
from mono_dap.csharp.place import Home, Named, Place
from mono_dap.csharp.syntax import EXCEPTION, Syntax, unsupported
from mono_dap.csharp.tree import Expression, constant
from mono_dap.csharp.tuple_names import TupleNames
from mono_dap.csharp.type_binder import TypeBinder
from mono_dap.engine.relations import is_assignable
from mono_dap.engine.types import Type
from mono_dap.engine.values import Value
from mono_dap.symbols import ElementType as E


class Binder(TypeBinder):
    def __init__(self, place: Place, exception: Type | None, known: Mapping[int, Value] = {}) -> None:
        """`known` has the values of parts that have been evaluated, by the `id` of their syntax."""
        super().__init__(place)
        self._known = known
        self._declared: dict[str, Expression] = {}
        self.module = place.module
        self.homes: dict[Home, None] = {}
        self.place = place
        self.tuple_names = TupleNames()
        self._exception = exception
        self.checked: bool | None = None
        self.receivers: list[Expression] = []
        """What stands before each `?.` that is being bound."""
        self.parameters: Mapping[str, Expression] = {}
        """Those of the enclosing lambdas, and the range variables of queries."""

    def meaning(self, syntax: Syntax) -> Meaning:
        if id(syntax) in self._known:
            return tree.Compute(self._known[id(syntax)].type, lambda: self._known[id(syntax)], ())
        if rule := _RULES.get(syntax.kind):
            return rule(self, syntax)
        if syntax.kind.endswith("_literal"):
            return constant(literal(syntax, self.place.owner))
        raise unsupported(syntax)

    def value(self, syntax: Syntax, *, may_be_void: bool = False) -> Expression:
        return self.as_value(self.meaning(syntax), syntax, may_be_void)

    def as_value(self, found: Meaning, syntax: Syntax, may_be_void: bool = False) -> Expression:
        if isinstance(found, MethodGroup):
            raise CompileError(f"{syntax.brief} is a method: add its arguments in parentheses.")
        if not isinstance(found, Expression):
            kind = "type" if isinstance(found, Type) else "namespace"
            raise CompileError(f"{syntax.brief} is a {kind}, not a value: name one of its members.")
        if found.type.code == E.VOID and not may_be_void:
            raise CompileError(f"{syntax.brief} gives no value.")
        return found

    def _variable(self, named: Named) -> Expression:
        if not isinstance(named.home, Home):
            return tree.Constant(named.type, named.home)
        self.homes[named.home] = None
        declared = self.system.primitive(E.OBJECT) if named.type.code == E.VAR else named.type
        self.tuple_names.note(declared, named.tuple_names)
        return tree.Variable(declared, named.home, named.tuple_names)

    def declare(self, name: str, of: Type) -> Expression:
        variable = tree.Declared(of)
        if name != "_":
            self._declared[name] = variable
        return variable

    def this(self, syntax: Syntax) -> Expression:
        if "this" not in self.place.variables:
            raise CompileError(f"There is no '{syntax.text}' here: the code is static or did not capture it.")
        return self._variable(self.place.variables["this"])

    def _identifier(self, syntax: Syntax) -> Meaning:
        name, arguments, place = syntax.name, self.type_arguments(syntax), self.place
        if name == EXCEPTION:
            if self._exception is None:
                raise CompileError(f"{EXCEPTION} exists only on a thread that has stopped at an exception.")
            return tree.LastException(self._exception)
        if not arguments and name in self.parameters:
            return self.parameters[name]
        if not arguments and name in self._declared:
            return self._declared[name]
        if not arguments and name in place.variables:
            return self._variable(place.variables[name])
        this = place.variables.get("this")
        for owner in (*enclosing_types(place.owner), *self.names.static_imports()):
            if (member := members.lookup(Receiver(owner, None), name, arguments)) is None:
                continue
            is_static = not isinstance(member, MethodGroup) and member.definition.is_static
            has_this = this and not is_static and is_assignable(this.type, owner)
            receiver = Receiver(owner, self._variable(this) if this and has_this else None)
            if isinstance(member, MethodGroup):
                return MethodGroup(name, receiver, member.methods, arguments)
            if is_static or has_this or not _is_called(members.type_of(member), name):
                return members.read(receiver, member)
        if found := self.names.simple(name, arguments):
            return found
        raise CompileError(f"The name '{syntax.brief}' does not exist in the current context.")

    def can_evaluate_first(self, syntax: Syntax) -> bool:
        """Whether a part that has no value yet would mean the same outside the expression."""
        return id(syntax) not in self._known and not self._uses_own_variable(syntax)

    def _uses_own_variable(self, syntax: Syntax) -> bool:
        if syntax.kind == "identifier":
            return syntax.name in self.parameters or syntax.name in self._declared
        parts = (each for each in syntax.children if each is not syntax.fields.get("name"))
        return any(map(self._uses_own_variable, parts))

    def arguments(self, syntax: Syntax) -> list[Argument]:
        arguments = []
        for each in syntax.children:
            name, is_reference = each.fields.get("name"), "ref" in each.tokens or "out" in each.tokens
            value = assignments.reference(self, each) if is_reference else self.operand(each.children[-1])
            arguments.append(Argument(value, name.name if name else None))
        return arguments

    def value_with(self, syntax: Syntax, names: Mapping[str, Expression]) -> Expression:
        outer = self.parameters, self._declared
        self.parameters, self._declared = {**self.parameters, **names}, dict(self._declared)
        try:
            return self.value(syntax, may_be_void=True)
        finally:
            self.parameters, self._declared = outer

    def operand(self, syntax: Syntax) -> Expression:
        """A value, or a method group that is to become a delegate."""
        if syntax.kind in ("identifier", "generic_name", "member_access_expression"):
            if isinstance(found := self.meaning(syntax), MethodGroup):
                return members.as_function(found, self.module)
            if isinstance(found, Expression):
                return found
        return self.value(syntax)


def _is_called(of: Type, name: str) -> bool:
    """Whether a member is named after its type, as in `Color Color`, so that the name can mean either."""
    return of.definition is not None and of.definition.name == name


_RULES: dict[str, Callable[[Binder, Syntax], Meaning]] = {
    "alias_qualified_name": Binder.type_or_namespace,
    "predefined_type": Binder.type_or_namespace,
    "identifier": Binder._identifier,
    "generic_name": Binder._identifier,
    "this": Binder.this,
    "conditional_access_expression": access.conditional_access,
    "element_access_expression": access.element_access,
    "element_binding_expression": access.element_binding,
    "invocation_expression": access.invocation,
    "member_access_expression": access.member_access,
    "member_binding_expression": access.member_binding,
    "assignment_expression": assignments.assignment,
    "anonymous_object_creation_expression": creation.new_anonymous,
    "array_creation_expression": creation.new_array,
    "implicit_array_creation_expression": creation.new_array,
    "object_creation_expression": creation.new_object,
    "tuple_expression": creation.new_tuple,
    "anonymous_method_expression": functions.lambda_expression,
    "lambda_expression": functions.lambda_expression,
    "interpolated_string_expression": interpolation.interpolated,
    "as_expression": operations.as_type,
    "binary_expression": operations.binary,
    "cast_expression": operations.cast_to,
    "checked_expression": operations.checked,
    "conditional_expression": operations.conditional,
    "default_expression": operations.default_of,
    "parenthesized_expression": operations.parenthesized,
    "postfix_unary_expression": operations.postfix,
    "prefix_unary_expression": operations.prefix,
    "sizeof_expression": operations.size_of,
    "typeof_expression": operations.type_of,
    "is_expression": patterns.is_pattern,
    "is_pattern_expression": patterns.is_pattern,
    "switch_expression": patterns.switch,
    "query_expression": queries.translate,
}
