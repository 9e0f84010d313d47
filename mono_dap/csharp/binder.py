"""Gives syntax its meaning at a place, by C#'s static rules. Each kind of syntax has one method."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial

from msgspec import Struct

from mono_dap.csharp import (
    anonymous,
    assignments,
    creation,
    indexing,
    interpolation,
    members,
    numbers,
    operators,
    patterns,
    pointers,
    queries,
    reflection,
    tree,
    tuples,
)
from mono_dap.csharp.conversions import cast, is_castable, is_instance
from mono_dap.csharp.data import default, string, unwrapped
from mono_dap.csharp.errors import CompileError
from mono_dap.csharp.extensions import extension_methods
from mono_dap.csharp.functions import function
from mono_dap.csharp.literals import literal
from mono_dap.csharp.members import MethodGroup, Receiver
from mono_dap.csharp.names import Namespace, enclosing_types
from mono_dap.csharp.overloads import Argument
from mono_dap.csharp.place import Home, Named, Place
from mono_dap.csharp.spelling import type_name
from mono_dap.csharp.syntax import EXCEPTION, Syntax, parse
from mono_dap.csharp.tree import Expression, constant
from mono_dap.csharp.tuple_names import TupleNames
from mono_dap.csharp.type_binder import OPEN, TypeBinder, unsupported
from mono_dap.engine.relations import (
    is_assignable,
    is_sealed,
    non_nullable,
    nullable,
    return_type,
)
from mono_dap.engine.types import Field, Type
from mono_dap.engine.values import Null, Primitive, Value
from mono_dap.symbols import ElementType as E

Meaning = Expression | Type | Namespace | MethodGroup

_RULES: "dict[str, Callable[[Binder, Syntax], Meaning]]" = {
    "array_creation_expression": creation.new_array,
    "assignment_expression": assignments.assignment,
    "implicit_array_creation_expression": creation.new_array,
    "interpolated_string_expression": interpolation.interpolated,
    "is_pattern_expression": patterns.is_pattern,
    "object_creation_expression": creation.new_object,
    "switch_expression": patterns.switch,
}


class _NotInStaticType(CompileError):
    """The value of `receiver` may yet have the member that its declared type lacks."""

    def __init__(self, error: CompileError, receiver: Syntax) -> None:
        super().__init__(str(error))
        self.receiver = receiver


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
    except _NotInStaticType as error:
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


class Binder(TypeBinder):
    def __init__(self, place: Place, exception: Type | None, known: Mapping[int, Value] = {}) -> None:
        """`known` has the values of parts that have been evaluated, by the `id` of their syntax."""
        super().__init__(place)
        self._known = known
        self._declared: dict[str, Expression] = {}
        self.module = place.module
        self.homes: dict[Home, None] = {}
        self._place = place
        self._tuple_names = TupleNames()
        self._exception = exception
        self.checked: bool | None = None
        self._receivers: list[Expression] = []
        """What stands before each `?.` that is being bound."""
        self._parameters: Mapping[str, Expression] = {}
        """Those of the enclosing lambdas, and the range variables of queries."""

    def meaning(self, syntax: Syntax) -> Meaning:
        if id(syntax) in self._known:
            return tree.Compute(self._known[id(syntax)].type, lambda: self._known[id(syntax)], ())
        if syntax.kind in _RULES:
            return _RULES[syntax.kind](self, syntax)
        if syntax.kind.endswith("_literal"):
            return constant(literal(syntax, self._place.owner))
        rule: Callable[[Syntax], Meaning] | None = getattr(self, f"_bind_{syntax.kind}", None)
        if rule is None:
            raise unsupported(syntax)
        return rule(syntax)

    def value(self, syntax: Syntax, *, may_be_void: bool = False) -> Expression:
        return self._as_value(self.meaning(syntax), syntax, may_be_void)

    def _as_value(self, found: Meaning, syntax: Syntax, may_be_void: bool = False) -> Expression:
        if isinstance(found, MethodGroup):
            raise CompileError(f"{syntax.brief} is a method: add its arguments in parentheses.")
        if not isinstance(found, Expression):
            kind = "type" if isinstance(found, Type) else "namespace"
            raise CompileError(f"{syntax.brief} is a {kind}, not a value: name one of its members.")
        if found.type.code == E.VOID and not may_be_void:
            raise CompileError(f"{syntax.brief} gives no value.")
        return found

    # Types

    _bind_predefined_type = _bind_alias_qualified_name = TypeBinder._type_or_namespace

    # Names and members

    def _variable(self, named: Named) -> Expression:
        if not isinstance(named.home, Home):
            return tree.Constant(named.type, named.home)
        self.homes[named.home] = None
        declared = self.system.primitive(E.OBJECT) if named.type.code == E.VAR else named.type
        self._tuple_names.note(declared, named.tuple_names)
        return tree.Variable(declared, named.home, named.tuple_names)

    def declare(self, name: str, of: Type) -> Expression:
        variable = tree.Declared(of)
        if name != "_":
            self._declared[name] = variable
        return variable

    def type_or_value(self, syntax: Syntax) -> Type | Expression:
        """What stands after `is`, where the grammar cannot tell a type from a constant."""
        if syntax.kind == "qualified_name":
            outer, name = self._type_or_namespace(syntax["qualifier"]), syntax["name"]
            if isinstance(outer, Type) and not self._names.inside(
                outer, name.name, self._type_arguments(name)
            ):
                return self._as_value(self._member(Receiver(outer, None), name), syntax)
        if syntax.kind == "qualified_name" or syntax.kind.endswith("_type"):
            return self.type(syntax)
        found = self.meaning(syntax)
        return found if isinstance(found, Type) else self._as_value(found, syntax)

    def member_value(self, target: Expression, name: Syntax) -> Expression:
        return self._as_value(self._member(Receiver(target.type, target), name), name)

    def _bind_this(self, syntax: Syntax) -> Expression:
        if "this" not in self._place.variables:
            raise CompileError(f"There is no '{syntax.text}' here: the code is static or did not capture it.")
        return self._variable(self._place.variables["this"])

    def _bind_identifier(self, syntax: Syntax) -> Meaning:
        name, arguments, place = syntax.name, self._type_arguments(syntax), self._place
        if name == EXCEPTION:
            if self._exception is None:
                raise CompileError(f"{EXCEPTION} exists only on a thread that has stopped at an exception.")
            return tree.LastException(self._exception)
        if not arguments and name in self._parameters:
            return self._parameters[name]
        if not arguments and name in self._declared:
            return self._declared[name]
        if not arguments and name in place.variables:
            return self._variable(place.variables[name])
        this = place.variables.get("this")
        for owner in (*enclosing_types(place.owner), *self._names.static_imports()):
            if (member := members.lookup(Receiver(owner, None), name, arguments)) is None:
                continue
            is_static = not isinstance(member, MethodGroup) and member.definition.is_static
            has_this = this and not is_static and is_assignable(this.type, owner)
            receiver = Receiver(owner, self._variable(this) if this and has_this else None)
            if isinstance(member, MethodGroup):
                return MethodGroup(name, receiver, member.methods, arguments)
            declared = member.type if isinstance(member, Field) else return_type(member)
            if is_static or has_this or not _is_called(declared, name):
                return members.read(receiver, member)
        if found := self._names.simple(name, arguments):
            return found
        raise CompileError(f"The name '{syntax.brief}' does not exist in the current context.")

    _bind_generic_name = _bind_identifier

    def _receiver(self, syntax: Syntax) -> Receiver:
        if syntax.kind == "base":
            this = self._bind_this(syntax)
            return Receiver(this.type.base or this.type, this, is_base=True)
        value = self.value(syntax)
        return Receiver(value.type, value)

    def _bind_member_access_expression(self, syntax: Syntax, *, is_invoked: bool = False) -> Meaning:
        left, name = syntax["expression"], syntax["name"]
        if "->" in syntax.tokens:
            target = pointers.pointee(self.value(left))
            return self._member(Receiver(target.type, target), name, is_invoked)
        if left.kind == "base":
            return self._member(self._receiver(left), name)
        outer = self.meaning(left)
        if isinstance(outer, MethodGroup):
            raise CompileError(f"{left.brief} is a method: add its arguments in parentheses.")
        if isinstance(outer, Expression):
            with self._or_by_real_type(outer, left):
                found_member = self._member(Receiver(outer.type, outer), name, is_invoked)
                if isinstance(found_member, MethodGroup) and not (
                    found_member.methods or any(found_member.extensions())
                ):
                    raise CompileError(f"{type_name(outer.type)} has no method '{name.name}'.")
                return found_member
        if found := self._names.inside(outer, name.name, self._type_arguments(name)):
            return found
        if isinstance(outer, Namespace):
            raise CompileError(f"No loaded assembly has {name.brief} in the namespace {outer.name}.")
        return self._member(Receiver(outer, None), name)

    @contextmanager
    def _or_by_real_type(self, target: Expression, syntax: Syntax) -> Iterator[None]:
        try:
            yield
        except CompileError as error:
            if is_sealed(target.type) or id(syntax) in self._known or not self._stands_alone(syntax):
                raise
            raise _NotInStaticType(error, syntax) from None

    def _stands_alone(self, syntax: Syntax) -> bool:
        """Whether it uses no variable of the expression's own, whose name may mean another outside."""
        if syntax.kind == "identifier":
            return syntax.name not in self._parameters and syntax.name not in self._declared
        parts = (each for each in syntax.children if each is not syntax.fields.get("name"))
        return all(map(self._stands_alone, parts))

    def _member(self, receiver: Receiver, name: Syntax, is_invoked: bool = False) -> Meaning:
        if receiver.value and (part := anonymous.member(receiver.value, name.name)):
            return part
        member = members.lookup(receiver, name.name, self._type_arguments(name))
        if is_invoked and receiver.value and not members.holds_delegate(member):
            return self._methods(receiver.value, name.name, self._type_arguments(name))
        if member is not None:
            return member if isinstance(member, MethodGroup) else members.read(receiver, member)
        if receiver.value and (element := members.tuple_element(receiver.value, name.name)):
            return element
        if receiver.value and (element := self._tuple_names.element(receiver.value, name.name)):
            return element
        raise CompileError(f"{type_name(receiver.type)} has no member '{name.brief}'.")

    def arguments(self, syntax: Syntax) -> list[Argument]:
        arguments = []
        for each in syntax.children:
            name, is_reference = each.fields.get("name"), "ref" in each.tokens or "out" in each.tokens
            value = assignments.reference(self, each) if is_reference else self._operand(each.children[-1])
            arguments.append(Argument(value, name.name if name else None))
        return arguments

    def _bind_invocation_expression(self, syntax: Syntax) -> Meaning:
        function, given = syntax["function"], syntax["arguments"]
        if function.text == "nameof" and len(given.children) == 1:
            named = given.children[0].children[-1]
            return constant(string(self._place.owner, named.fields.get("name", named).name))
        callee: object
        if function.kind == "member_access_expression":
            callee = self._bind_member_access_expression(function, is_invoked=True)
        elif function.kind == "member_binding_expression":
            callee = self._member(self._held_receiver(function), function["name"], is_invoked=True)
        else:
            callee = self.meaning(function)
        if isinstance(callee, Expression) and is_assignable(
            callee.type, self.system.core("System", "Delegate")
        ):
            callee = members.lookup(Receiver(callee.type, callee), "Invoke", ())
        if not isinstance(callee, MethodGroup):
            raise CompileError(f"{function.brief} is not a method: leave out the parentheses.")
        return members.invoke(callee, self.arguments(given), self.module)

    def _bind_element_access_expression(self, syntax: Syntax) -> Meaning:
        receiver = self._receiver(syntax["expression"])
        if receiver.value is None or receiver.type.code != E.OBJECT:
            return indexing.index(self, receiver, syntax["subscript"])
        with self._or_by_real_type(receiver.value, syntax["expression"]):
            return indexing.index(self, receiver, syntax["subscript"])

    def _bind_conditional_access_expression(self, syntax: Syntax) -> Meaning:
        target = self.value(syntax["condition"])
        if nullable(target.type) is not target.type:
            raise CompileError(f"A {type_name(target.type)} is never null: leave out the question mark.")

        def body(held: Expression) -> Expression:
            self._receivers.append(tree.retyped(held, non_nullable(held.type)))
            rest = self.value(syntax.children[-1], may_be_void=True)
            self._receivers.pop()
            result = rest.type if rest.type.code == E.VOID else nullable(rest.type)
            return tree.Conditional(result, tree.any_null(held), constant(Null(result)), rest)

        return tree.let([target], body)

    def _held_receiver(self, syntax: Syntax) -> Receiver:
        if not self._receivers:
            raise unsupported(syntax)
        return Receiver(self._receivers[-1].type, self._receivers[-1])

    def _bind_member_binding_expression(self, syntax: Syntax) -> Meaning:
        return self._member(self._held_receiver(syntax), syntax["name"])

    def _bind_element_binding_expression(self, syntax: Syntax) -> Meaning:
        return indexing.index(self, self._held_receiver(syntax), syntax)

    # Lambdas and queries

    def _methods(self, target: Expression, name: str, types: Sequence[Type]) -> MethodGroup:
        receiver = Receiver(target.type, target)
        own = members.lookup(receiver, name, types)
        methods = own.methods if isinstance(own, MethodGroup) else ()
        return MethodGroup(name, receiver, methods, types, partial(extension_methods, self._place, name))

    def call(
        self, target: Expression, name: str, arguments: Sequence[Expression], types: Sequence[Type] = ()
    ) -> Expression:
        group = self._methods(target, name, types)
        return members.invoke(group, [Argument(each) for each in arguments], self.module)

    def value_with(self, syntax: Syntax, names: Mapping[str, Expression]) -> Expression:
        outer = self._parameters, self._declared
        self._parameters, self._declared = {**self._parameters, **names}, dict(self._declared)
        try:
            return self.value(syntax, may_be_void=True)
        finally:
            self._parameters, self._declared = outer

    def _operand(self, syntax: Syntax) -> Expression:
        """A value, or a method group that is to become a delegate."""
        if syntax.kind in ("identifier", "generic_name", "member_access_expression"):
            if isinstance(found := self.meaning(syntax), MethodGroup):
                return members.as_function(found, self.module)
            if isinstance(found, Expression):
                return found
        return self.value(syntax)

    def _bind_lambda_expression(self, syntax: Syntax) -> Meaning:
        given, body, outer = syntax.fields.get("parameters"), syntax.children[-1], self._parameters
        if given is None or syntax.text.startswith("async "):
            raise unsupported(syntax)
        if body.kind == "block":
            if [(each.kind, len(each.children)) for each in body.children] != [("return_statement", 1)]:
                raise CompileError("The body of a lambda must be an expression or a single return statement.")
            body = body.children[0].children[0]
        parameters = given.children if given.kind == "parameter_list" else (given,)
        names = [each.fields.get("name", each).name for each in parameters]
        types = [self.type(each["type"]) for each in parameters if "type" in each.fields]
        return function(
            self._place.owner,
            len(names),
            lambda *values: self.value_with(body, {**outer, **dict(zip(names, values, strict=True))}),
            types or None,
        )

    _bind_anonymous_method_expression = _bind_lambda_expression

    def _bind_query_expression(self, syntax: Syntax) -> Meaning:
        return queries.translate(syntax, self)

    def _bind_anonymous_object_creation_expression(self, syntax: Syntax) -> Meaning:
        parts = {name: self.value(value) for name, value in anonymous.declarators(syntax).items()}
        return anonymous.new(self.system, parts)

    # Operators

    def _bind_parenthesized_expression(self, syntax: Syntax) -> Meaning:
        return self.value(syntax.children[0])

    def _bind_postfix_unary_expression(self, syntax: Syntax) -> Meaning:
        if syntax.tokens[0] in assignments.STEPS:
            return assignments.step(self, syntax, gives_old=True)
        return self.value(syntax.children[0])

    def _bind_prefix_unary_expression(self, syntax: Syntax) -> Meaning:
        symbol, inner = syntax.tokens[0], syntax.children[0]
        if symbol in assignments.STEPS:
            return assignments.step(self, syntax, gives_old=False)
        if symbol == "*":
            return pointers.pointee(self.value(inner))
        if not operators.is_unary(symbol):
            raise unsupported(syntax)
        # The least int and long are literals, though their digits alone are too large for the type.
        for code, suffixes in ((E.I4, ""), (E.I8, "lL")):
            least = numbers.RANGES[code].start
            if symbol + inner.text.replace("_", "").rstrip(suffixes) == str(least):
                return constant(Primitive(self.system.primitive(code), least))
        return operators.operate(symbol, [self.value(inner)], self.checked)

    def _bind_binary_expression(self, syntax: Syntax) -> Meaning:
        symbol, left, right = syntax["operator"].text, self.value(syntax["left"]), self.value(syntax["right"])
        if symbol in ("&&", "||"):
            return operators.logical(symbol, left, right)
        if symbol == "??":
            return operators.coalesce(left, right)
        if left.type.code == E.PTR:
            return pointers.operate(symbol, left, right)
        if left.type.name == tree.DEFAULT:
            left = cast(left, right.type, None)
        elif right.type.name == tree.DEFAULT:
            right = cast(right, left.type, None)
        return operators.operate(symbol, [left, right], self.checked)

    def _bind_conditional_expression(self, syntax: Syntax) -> Meaning:
        return operators.conditional(*(self.value(part) for part in syntax.children))

    def _bind_checked_expression(self, syntax: Syntax) -> Meaning:
        outer, self.checked = self.checked, syntax.tokens[0] == "checked"
        try:
            return self.value(syntax.children[0])
        finally:
            self.checked = outer

    def _bind_cast_expression(self, syntax: Syntax) -> Meaning:
        return cast(self._operand(syntax["value"]), self.type(syntax["type"]), self.checked)

    def _bind_is_expression(self, syntax: Syntax) -> Meaning:
        return patterns.is_pattern(self, syntax)

    def _bind_tuple_expression(self, syntax: Syntax) -> Meaning:
        named = (each.fields.get("name") or each.children[-1] for each in syntax.children)
        last = (each["name"] if each.kind == "member_access_expression" else each for each in named)
        names = tuple(each.name if each.kind == "identifier" else None for each in last)
        result = tuples.literal([self.value(each.children[-1]) for each in syntax.children], names)
        self._tuple_names.note(result.type, names)
        return result

    def _bind_as_expression(self, syntax: Syntax) -> Meaning:
        operand, target = self.value(syntax["left"]), self.type(syntax["right"])
        if nullable(target) is not target:
            raise CompileError(f"'as' needs a type that can be null: write {type_name(target)}? or a cast.")
        if not (tree.is_null_literal(operand) or is_castable(operand.type, target)):
            raise CompileError(f"A {type_name(operand.type)} is never a {type_name(target)}.")
        return tree.Compute(
            target, lambda value: value if is_instance(target, value) else Null(target), [operand]
        )

    def _bind_default_expression(self, syntax: Syntax) -> Meaning:
        if "type" not in syntax.fields:
            return constant(Null(self.system.unknown(tree.DEFAULT)))
        of = self.type(syntax["type"])
        return tree.Constant(of, unwrapped(default(of)))

    def _bind_typeof_expression(self, syntax: Syntax) -> Meaning:
        of = self.type(syntax["type"])
        is_open = any(each.name == OPEN for each in of.arguments)
        function = partial(reflection.type_object, of, as_definition=is_open)
        return tree.Perform(self.system.core("System", "Type"), function, ())

    def _bind_sizeof_expression(self, syntax: Syntax) -> Meaning:
        return constant(Primitive(self.system.primitive(E.I4), pointers.size_of(self.type(syntax["type"]))))


def _is_called(of: Type, name: str) -> bool:
    """Whether a member is named after its type, as in `Color Color`, so that the name can mean either."""
    return of.definition is not None and of.definition.name == name
