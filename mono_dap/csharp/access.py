"""Binds what follows a value or a type: a dot, `?.`, brackets, or the arguments of a call."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial

from mono_dap.csharp import anonymous, indexing, members, pointers, tree
from mono_dap.csharp.data import string
from mono_dap.csharp.errors import CompileError
from mono_dap.csharp.extensions import extension_methods
from mono_dap.csharp.members import MethodGroup, Receiver
from mono_dap.csharp.names import Namespace
from mono_dap.csharp.overloads import Argument
from mono_dap.csharp.spelling import type_name
from mono_dap.csharp.syntax import Syntax, unsupported
from mono_dap.csharp.tree import Expression, constant
from mono_dap.engine.relations import is_assignable, is_sealed, non_nullable, nullable
from mono_dap.engine.types import Type
from mono_dap.engine.values import Null
from mono_dap.symbols import ElementType as E
lazy from mono_dap.csharp.binder import Binder

Meaning = Expression | Type | Namespace | MethodGroup


class NotInStaticType(CompileError):
    """The value of `receiver` may yet have the member that its declared type lacks."""

    def __init__(self, error: CompileError, receiver: Syntax) -> None:
        super().__init__(str(error))
        self.receiver = receiver


def member_value(binder: Binder, target: Expression, name: Syntax) -> Expression:
    return binder.as_value(member(binder, Receiver(target.type, target), name), name)


def _receiver(binder: Binder, syntax: Syntax) -> Receiver:
    if syntax.kind == "base":
        this = binder.this(syntax)
        return Receiver(this.type.base or this.type, this, is_base=True)
    value = binder.value(syntax)
    return Receiver(value.type, value)


def member_access(binder: Binder, syntax: Syntax, *, is_invoked: bool = False) -> Meaning:
    left, name = syntax["expression"], syntax["name"]
    if "->" in syntax.tokens:
        target = pointers.pointee(binder.value(left))
        return member(binder, Receiver(target.type, target), name, is_invoked)
    if left.kind == "base":
        return member(binder, _receiver(binder, left), name)
    outer = binder.meaning(left)
    if isinstance(outer, MethodGroup):
        raise CompileError(f"{left.brief} is a method: add its arguments in parentheses.")
    if isinstance(outer, Expression):
        with _or_by_real_type(binder, outer, left):
            found_member = member(binder, Receiver(outer.type, outer), name, is_invoked)
            if isinstance(found_member, MethodGroup) and not (
                found_member.methods or any(found_member.extensions())
            ):
                raise CompileError(f"{type_name(outer.type)} has no method '{name.name}'.")
            return found_member
    if found := binder.names.inside(outer, name.name, binder.type_arguments(name)):
        return found
    if isinstance(outer, Namespace):
        raise CompileError(f"No loaded assembly has {name.brief} in the namespace {outer.name}.")
    return member(binder, Receiver(outer, None), name)


@contextmanager
def _or_by_real_type(binder: Binder, target: Expression, syntax: Syntax) -> Iterator[None]:
    try:
        yield
    except CompileError as error:
        if is_sealed(target.type) or not binder.can_evaluate_first(syntax):
            raise
        raise NotInStaticType(error, syntax) from None


def member(binder: Binder, receiver: Receiver, name: Syntax, is_invoked: bool = False) -> Meaning:
    if receiver.value and (part := anonymous.member(receiver.value, name.name)):
        return part
    found = members.lookup(receiver, name.name, binder.type_arguments(name))
    if is_invoked and receiver.value and not members.holds_delegate(found):
        return _methods(binder, receiver.value, name.name, binder.type_arguments(name))
    if found is not None:
        return found if isinstance(found, MethodGroup) else members.read(receiver, found)
    if receiver.value and (element := binder.tuple_names.element(receiver.value, name.name)):
        return element
    raise CompileError(f"{type_name(receiver.type)} has no member '{name.brief}'.")


def invocation(binder: Binder, syntax: Syntax) -> Meaning:
    function, given = syntax["function"], syntax["arguments"]
    if function.text == "nameof" and len(given.children) == 1:
        named = given.children[0].children[-1]
        return constant(string(binder.place.owner, named.fields.get("name", named).name))
    callee: object
    if function.kind == "member_access_expression":
        callee = member_access(binder, function, is_invoked=True)
    elif function.kind == "member_binding_expression":
        callee = member(binder, _held_receiver(binder, function), function["name"], is_invoked=True)
    else:
        callee = binder.meaning(function)
    if isinstance(callee, Expression) and is_assignable(
        callee.type, binder.system.core("System", "Delegate")
    ):
        callee = members.lookup(Receiver(callee.type, callee), "Invoke", ())
    if not isinstance(callee, MethodGroup):
        raise CompileError(f"{function.brief} is not a method: leave out the parentheses.")
    return members.invoke(callee, binder.arguments(given), binder.module)


def element_access(binder: Binder, syntax: Syntax) -> Meaning:
    receiver = _receiver(binder, syntax["expression"])
    if receiver.value is None or receiver.type.code != E.OBJECT:
        return indexing.index(binder, receiver, syntax["subscript"])
    with _or_by_real_type(binder, receiver.value, syntax["expression"]):
        return indexing.index(binder, receiver, syntax["subscript"])


def conditional_access(binder: Binder, syntax: Syntax) -> Meaning:
    target = binder.value(syntax["condition"])
    if nullable(target.type) is not target.type:
        raise CompileError(f"A {type_name(target.type)} is never null: leave out the question mark.")

    def body(held: Expression) -> Expression:
        binder.receivers.append(tree.retyped(held, non_nullable(held.type)))
        rest = binder.value(syntax.children[-1], may_be_void=True)
        binder.receivers.pop()
        result = rest.type if rest.type.code == E.VOID else nullable(rest.type)
        return tree.Conditional(result, tree.any_null(held), constant(Null(result)), rest)

    return tree.let([target], body)


def _held_receiver(binder: Binder, syntax: Syntax) -> Receiver:
    if not binder.receivers:
        raise unsupported(syntax)
    return Receiver(binder.receivers[-1].type, binder.receivers[-1])


def member_binding(binder: Binder, syntax: Syntax) -> Meaning:
    return member(binder, _held_receiver(binder, syntax), syntax["name"])


def element_binding(binder: Binder, syntax: Syntax) -> Meaning:
    return indexing.index(binder, _held_receiver(binder, syntax), syntax)


def _methods(binder: Binder, target: Expression, name: str, types: Sequence[Type]) -> MethodGroup:
    receiver = Receiver(target.type, target)
    own = members.lookup(receiver, name, types)
    methods = own.methods if isinstance(own, MethodGroup) else ()
    return MethodGroup(name, receiver, methods, types, partial(extension_methods, binder.place, name))


def call(
    binder: Binder,
    target: Expression,
    name: str,
    arguments: Sequence[Expression],
    types: Sequence[Type] = (),
) -> Expression:
    group = _methods(binder, target, name, types)
    return members.invoke(group, [Argument(each) for each in arguments], binder.module)
