"""Gives syntax its meaning at a place, by C#'s static rules. Each kind of syntax has one method."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial

from msgspec import Struct

from mono_dap.csharp import anonymous, members, numbers, operators, queries, reflection, tree
from mono_dap.csharp.conversions import cast, is_instance
from mono_dap.csharp.data import DECIMAL, default, string, unwrapped
from mono_dap.csharp.errors import CompileError
from mono_dap.csharp.extensions import extension_methods
from mono_dap.csharp.functions import function
from mono_dap.csharp.literals import literal
from mono_dap.csharp.members import MethodGroup, Receiver
from mono_dap.csharp.names import Names, Namespace, enclosing_types
from mono_dap.csharp.overloads import Argument
from mono_dap.csharp.place import Home, Named, Place
from mono_dap.csharp.spelling import type_name
from mono_dap.csharp.syntax import EXCEPTION, Syntax, parse
from mono_dap.csharp.tree import Expression, constant
from mono_dap.engine.relations import is_assignable, non_nullable, nullable, return_type, underlying
from mono_dap.engine.types import Field, Type
from mono_dap.engine.values import Null, Primitive
from mono_dap.symbols import ElementType as E

Meaning = Expression | Type | Namespace | MethodGroup

_SIZES = {E.BOOLEAN: 1, E.R4: 4, E.R8: 8} | {
    code: (limits.stop - limits.start).bit_length() // 8 for code, limits in numbers.RANGES.items()
}


class Bound(Struct, frozen=True):
    root: Expression
    homes: tuple[Home, ...]
    """The variables that it uses."""


def bind(text: str, place: Place, exception: Type | None, *, as_condition: bool) -> Bound:
    """`exception` is the type of `$exception`, if there is one."""
    binder = _Binder(place, exception)
    root = binder.value(parse(text), may_be_void=True)
    if isinstance(root, tree.Untyped):
        raise CompileError(f"A {root.type.name} has no type of its own: pass it to a method or cast it.")
    if as_condition:
        root = operators.as_condition(root)
    elif root.type.name in (tree.NULL, tree.DEFAULT):
        root = cast(root, place.owner.system.primitive(E.OBJECT), None)
    return Bound(root, tuple(binder.homes))


def meaning_of(text: str, place: Place, exception: Type | None) -> Meaning:
    return _Binder(place, exception).meaning(parse(text))


def _unsupported(syntax: Syntax) -> CompileError:
    return CompileError(f"The evaluator does not support '{syntax.brief}' ({syntax.kind.replace('_', ' ')}).")


class _Binder:
    def __init__(self, place: Place, exception: Type | None) -> None:
        self.homes: dict[Home, None] = {}
        self._place = place
        self._system = place.owner.system
        self._names = Names(place)
        self._exception = exception
        self._checked: bool | None = None
        self._receivers: list[Expression] = []
        """What stands before each `?.` that is being bound."""
        self._parameters: Mapping[str, Expression] = {}
        """Those of the enclosing lambdas, and the range variables of queries."""

    def meaning(self, syntax: Syntax) -> Meaning:
        if syntax.kind.endswith("_literal"):
            return constant(literal(syntax, self._place.owner))
        rule: Callable[[Syntax], Meaning] | None = getattr(self, f"_bind_{syntax.kind}", None)
        if rule is None:
            raise _unsupported(syntax)
        return rule(syntax)

    def value(self, syntax: Syntax, *, may_be_void: bool = False) -> Expression:
        found = self.meaning(syntax)
        if isinstance(found, MethodGroup):
            raise CompileError(f"{syntax.brief} is a method: add its arguments in parentheses.")
        if not isinstance(found, Expression):
            kind = "type" if isinstance(found, Type) else "namespace"
            raise CompileError(f"{syntax.brief} is a {kind}, not a value: name one of its members.")
        if found.type.code == E.VOID and not may_be_void:
            raise CompileError(f"{syntax.brief} gives no value.")
        return found

    # Types

    def type(self, syntax: Syntax) -> Type:
        found = self._type_or_namespace(syntax)
        if isinstance(found, Namespace):
            raise CompileError(f"{syntax.brief} is a namespace, not a type.")
        return found

    def _type_or_namespace(self, syntax: Syntax) -> Type | Namespace:
        match syntax.kind:
            case "predefined_type":
                return self._names.keyword(syntax.text)
            case "nullable_type":
                return nullable(self.type(syntax["type"]))
            case "array_type":
                return self._array_type(syntax)
            case "identifier" | "generic_name":
                found = self._names.simple(syntax.name, self._type_arguments(syntax))
            case "qualified_name" | "alias_qualified_name":
                first, name = syntax.children[0], syntax["name"]
                outer = Namespace("") if first.text == "global" else self._type_or_namespace(first)
                found = self._names.inside(outer, name.name, self._type_arguments(name))
            case _:
                raise _unsupported(syntax)
        if found is None:
            raise CompileError(
                f"No loaded assembly has a type {syntax.brief}: check it, or write its full name."
            )
        return found

    _bind_predefined_type = _bind_alias_qualified_name = _type_or_namespace

    def _array_type(self, syntax: Syntax) -> Type:
        # C# writes the outermost rank first.
        ranks = []
        while syntax.kind == "array_type":
            ranks.append(syntax["rank"].tokens.count(",") + 1)
            syntax = syntax["type"]
        result = self.type(syntax)
        for rank in ranks:
            result = self._system.array(result, 0 if rank == 1 else rank)
        return result

    def _type_arguments(self, name: Syntax) -> list[Type]:
        if name.kind != "generic_name":
            return []
        if not name.children[1].children:
            raise _unsupported(name)
        return [self.type(argument) for argument in name.children[1].children]

    # Names and members

    def _variable(self, named: Named) -> Expression:
        if not isinstance(named.home, Home):
            return tree.Constant(named.type, named.home)
        self.homes[named.home] = None
        declared = self._system.primitive(E.OBJECT) if named.type.code == E.VAR else named.type
        return tree.Variable(declared, named.home, named.tuple_names)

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
            raise _unsupported(syntax)
        if left.kind == "base":
            return self._member(self._receiver(left), name)
        outer = self.meaning(left)
        if isinstance(outer, MethodGroup):
            raise CompileError(f"{left.brief} is a method: add its arguments in parentheses.")
        if isinstance(outer, Expression):
            return self._member(Receiver(outer.type, outer), name, is_invoked)
        if found := self._names.inside(outer, name.name, self._type_arguments(name)):
            return found
        if isinstance(outer, Namespace):
            raise CompileError(f"No loaded assembly has {name.brief} in the namespace {outer.name}.")
        return self._member(Receiver(outer, None), name)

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
        raise CompileError(f"{type_name(receiver.type)} has no member '{name.brief}'.")

    def _arguments(self, syntax: Syntax) -> list[Argument]:
        arguments = []
        for each in syntax.children:
            if "ref" in each.tokens or "out" in each.tokens:
                raise _unsupported(each)
            name = each.fields.get("name")
            arguments.append(Argument(self._operand(each.children[-1]), name.name if name else None))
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
            callee.type, self._system.core("System", "Delegate")
        ):
            callee = members.lookup(Receiver(callee.type, callee), "Invoke", ())
        if not isinstance(callee, MethodGroup):
            raise CompileError(f"{function.brief} is not a method: leave out the parentheses.")
        return members.invoke(callee, self._arguments(given), self._place.module)

    def _bind_element_access_expression(self, syntax: Syntax) -> Meaning:
        receiver = self._receiver(syntax["expression"])
        return members.index(receiver, self._arguments(syntax["subscript"]), self._place.module)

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
            raise _unsupported(syntax)
        return Receiver(self._receivers[-1].type, self._receivers[-1])

    def _bind_member_binding_expression(self, syntax: Syntax) -> Meaning:
        return self._member(self._held_receiver(syntax), syntax["name"])

    def _bind_element_binding_expression(self, syntax: Syntax) -> Meaning:
        return members.index(self._held_receiver(syntax), self._arguments(syntax), self._place.module)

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
        return members.invoke(group, [Argument(each) for each in arguments], self._place.module)

    def value_with(self, syntax: Syntax, names: Mapping[str, Expression]) -> Expression:
        outer, self._parameters = self._parameters, {**self._parameters, **names}
        try:
            return self.value(syntax, may_be_void=True)
        finally:
            self._parameters = outer

    def _operand(self, syntax: Syntax) -> Expression:
        """A value, or a method group that is to become a delegate."""
        if syntax.kind in ("identifier", "generic_name", "member_access_expression"):
            if isinstance(found := self.meaning(syntax), MethodGroup):
                return members.as_function(found, self._place.module)
            if isinstance(found, Expression):
                return found
        return self.value(syntax)

    def _bind_lambda_expression(self, syntax: Syntax) -> Meaning:
        given, body, outer = syntax.fields.get("parameters"), syntax.children[-1], self._parameters
        if given is None or syntax.text.startswith("async "):
            raise _unsupported(syntax)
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
        return anonymous.new(self._system, parts)

    # Operators

    def _bind_parenthesized_expression(self, syntax: Syntax) -> Meaning:
        return self.value(syntax.children[0])

    def _bind_postfix_unary_expression(self, syntax: Syntax) -> Meaning:
        if syntax.tokens != ("!",):
            raise _unsupported(syntax)
        return self.value(syntax.children[0])

    def _bind_prefix_unary_expression(self, syntax: Syntax) -> Meaning:
        symbol, inner = syntax.tokens[0], syntax.children[0]
        if not operators.is_unary(symbol):
            raise _unsupported(syntax)
        # The least int and long are literals, though their digits alone are too large for the type.
        for code, suffixes in ((E.I4, ""), (E.I8, "lL")):
            least = numbers.RANGES[code].start
            if symbol + inner.text.replace("_", "").rstrip(suffixes) == str(least):
                return constant(Primitive(self._system.primitive(code), least))
        return operators.operate(symbol, [self.value(inner)], self._checked)

    def _bind_binary_expression(self, syntax: Syntax) -> Meaning:
        symbol, left, right = syntax["operator"].text, self.value(syntax["left"]), self.value(syntax["right"])
        if symbol in ("&&", "||"):
            return operators.logical(symbol, left, right)
        if symbol == "??":
            return operators.coalesce(left, right)
        if left.type.name == tree.DEFAULT:
            left = cast(left, right.type, None)
        elif right.type.name == tree.DEFAULT:
            right = cast(right, left.type, None)
        return operators.operate(symbol, [left, right], self._checked)

    def _bind_conditional_expression(self, syntax: Syntax) -> Meaning:
        return operators.conditional(*(self.value(part) for part in syntax.children))

    def _bind_checked_expression(self, syntax: Syntax) -> Meaning:
        outer, self._checked = self._checked, syntax.tokens[0] == "checked"
        result = self.value(syntax.children[0])
        self._checked = outer
        return result

    def _bind_cast_expression(self, syntax: Syntax) -> Meaning:
        return cast(self._operand(syntax["value"]), self.type(syntax["type"]), self._checked)

    def _bind_is_expression(self, syntax: Syntax) -> Meaning:
        return tree.test(partial(is_instance, self.type(syntax["right"])), self.value(syntax["left"]))

    def _bind_is_pattern_expression(self, syntax: Syntax) -> Meaning:
        return tree.let([self.value(syntax["expression"])], partial(self._pattern, syntax["pattern"]))

    def _pattern(self, syntax: Syntax, subject: Expression) -> Expression:
        if syntax.kind == "negated_pattern":
            return operators.operate("!", [self._pattern(syntax.children[0], subject)], None)
        if syntax.text == "null":
            return tree.any_null(subject)
        raise _unsupported(syntax)

    def _bind_as_expression(self, syntax: Syntax) -> Meaning:
        operand, target = self.value(syntax["left"]), self.type(syntax["right"])
        if nullable(target) is not target:
            raise CompileError(f"'as' needs a type that can be null: write {type_name(target)}? or a cast.")
        return tree.Compute(
            target, lambda value: value if is_instance(target, value) else Null(target), [operand]
        )

    def _bind_default_expression(self, syntax: Syntax) -> Meaning:
        if "type" not in syntax.fields:
            return constant(Null(self._system.unknown(tree.DEFAULT)))
        of = self.type(syntax["type"])
        return tree.Constant(of, unwrapped(default(of)))

    def _bind_typeof_expression(self, syntax: Syntax) -> Meaning:
        function = partial(reflection.type_object, self.type(syntax["type"]))
        return tree.Perform(self._system.core("System", "Type"), function, ())

    def _bind_sizeof_expression(self, syntax: Syntax) -> Meaning:
        of = underlying(self.type(syntax["type"]))
        if (size := 16 if of.name == DECIMAL else _SIZES.get(of.code)) is None:
            raise _unsupported(syntax)
        return constant(Primitive(self._system.primitive(E.I4), size))


def _is_called(of: Type, name: str) -> bool:
    """Whether a member is named after its type, as in `Color Color`, so that the name can mean either."""
    return of.definition is not None and of.definition.name == name
