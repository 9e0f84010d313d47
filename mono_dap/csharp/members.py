"""Binds the use of a type's members: fields, properties, indexers and methods."""

from collections.abc import Callable, Iterable, Sequence
from itertools import groupby

from msgspec import Struct

from mono_dap.csharp.conversions import implicitly, is_implicit
from mono_dap.csharp.data import constant_of
from mono_dap.csharp.errors import CompileError
from mono_dap.csharp.functions import Function, function, invoker
from mono_dap.csharp.overloads import Argument, Overload, listed, passed, resolve
from mono_dap.csharp.shortcuts import element
from mono_dap.csharp.spelling import type_name
from mono_dap.csharp.tree import Call, Constant, Expression, FieldRead, Perform, let
from mono_dap.engine.modules import Module
from mono_dap.engine.relations import (
    field_named,
    implementation,
    is_assignable,
    is_interface,
    is_nullable,
    methods_named,
    properties,
    return_type,
    supertypes,
)
from mono_dap.engine.types import Field, Method, Type
from mono_dap.symbols import ElementType as E


class Receiver(Struct, frozen=True):
    """What stands before the dot."""

    type: Type
    value: Expression | None
    is_base: bool = False


class MethodGroup(Struct, frozen=True):
    name: str
    receiver: Receiver
    methods: Sequence[Method]
    """Those of derived types first."""
    type_arguments: Sequence[Type] = ()
    extensions: Callable[[], Iterable[Sequence[Method]]] = tuple
    """Sets of extension methods, to try in turn if none of `methods` fits."""


def searched(of: Type) -> list[Type]:
    """The types whose members a value has, the nearest first."""
    return [*supertypes(of), of.system.primitive(E.OBJECT)] if is_interface(of) else list(of.lineage())


def _is_override(method: Method) -> bool:
    """An override is found as the method that it overrides. Nullable's have no object to dispatch on."""
    definition = method.definition
    return definition.is_virtual and not definition.is_new_slot and not is_nullable(method.owner)


def lookup(
    receiver: Receiver, name: str, type_arguments: Sequence[Type]
) -> Field | Method | MethodGroup | None:
    """A field, a property's getter or some methods. Private members count, as in any debugger."""
    methods: list[Method] = []
    for owner in searched(receiver.type):
        methods += [each for each in methods_named(owner, name) if not _is_override(each)]
        if methods or type_arguments:
            continue
        if field := field_named(owner, name):
            return field
        for each in properties(owner):
            if each.name == name and each.getter and not each.parameter_types:
                return owner.system.method(owner, each.getter)
    return MethodGroup(name, receiver, methods, type_arguments) if methods else None


def type_of(member: Field | Method) -> Type:
    """The type of a field or a property."""
    return member.type if isinstance(member, Field) else return_type(member)


def holds_delegate(member: Field | Method | MethodGroup | None) -> bool:
    """Only such a field or property hides extension methods from a call, so `list.Count(…)` finds one."""
    if member is None or isinstance(member, MethodGroup):
        return False
    return invoker(type_of(member)) is not None


def read(receiver: Receiver, member: Field | Method) -> Expression:
    """The value of a field or a property."""
    if not member.definition.is_static and receiver.value is None:
        name = f"{type_name(member.owner)}.{member.definition.name.removeprefix('get_')}"
        raise CompileError(f"{name} is not static, so it needs an object.")
    if isinstance(member, Method):
        return _call(receiver, member, (), is_explicit=False)
    if (value := constant_of(member)) is not None:
        return Constant(member.type, value)
    return FieldRead(member.type, None if member.definition.is_static else receiver.value, member)


def index(receiver: Receiver, arguments: Sequence[Argument], viewer: Module) -> Expression:
    of = receiver.type
    if of.rank and of.element and receiver.value:
        if len(arguments) != of.rank:
            raise CompileError(
                f"{type_name(of)} takes {of.rank} in its brackets, not {len(arguments)} indexes."
            )
        return Perform(
            of.element, element, [receiver.value, *(_array_index(each.value) for each in arguments)]
        )
    getters = [
        owner.system.method(owner, each.getter)
        for owner in searched(of)
        for each in properties(owner)
        if each.getter and each.parameter_types and "." not in each.name
    ]
    if not getters:
        raise CompileError(f"{type_name(of)} has no indexer.")
    group = MethodGroup("this[]", receiver, [each for each in getters if not _is_override(each)])
    return invoke(group, arguments, viewer, is_explicit=False)


def _array_index(value: Expression) -> Expression:
    types = [value.type.system.primitive(code) for code in (E.I4, E.U4, E.I8, E.U8)]
    return implicitly(value, next((each for each in types if is_implicit(value, each)), types[0]))


def invoke(
    group: MethodGroup, arguments: Sequence[Argument], viewer: Module, *, is_explicit: bool = True
) -> Expression:
    receiver = group.receiver
    name = f"{type_name(receiver.type)}.{group.name}"
    usable = [each for each in group.methods if receiver.value or each.definition.is_static]
    if not usable and receiver.value is None:
        raise CompileError(f"{name} is not static, so it needs an object.")
    # Another assembly's private overloads are a last resort: the compiler would not have seen them.
    visible = [each for each in usable if each.definition.is_public or each.module is viewer]
    levels = (
        level for methods in (visible, usable) for _, level in groupby(methods, lambda each: each.owner)
    )
    overload = next(
        filter(None, (resolve(each, group.type_arguments, arguments, name) for each in levels)), None
    )
    if overload is None:
        overload = _extension(group, arguments, name)
        assert receiver.value is not None
        arguments = [Argument(receiver.value), *arguments]
        receiver = Receiver(overload.method.owner, None)
    values = [implicitly(each.value, to) for each, to in zip(arguments, overload.takes, strict=True)]
    if list(overload.positions) == sorted(overload.positions):
        return _call(receiver, overload.method, passed(overload, values), is_explicit)

    # Named arguments are evaluated in the order in which they are written.
    def reordered(*held: Expression) -> Expression:
        target = Receiver(receiver.type, held[0] if receiver.value else None, receiver.is_base)
        return _call(target, overload.method, passed(overload, held[-len(values) :]), is_explicit)

    return let([*filter(None, [receiver.value]), *values], reordered)


def _extension(group: MethodGroup, arguments: Sequence[Argument], name: str) -> Overload:
    exists = bool(group.methods)
    if (this := group.receiver.value) is not None:
        for methods in group.extensions():
            exists = exists or bool(methods)
            found = resolve(methods, group.type_arguments, [Argument(this), *arguments], name)
            # The receiver may be boxed or seen as a base type, but not converted.
            if found and is_assignable(this.type, found.takes[0]):
                return found
    for each in arguments:
        if isinstance(each.value, Function) and (problem := each.value.problem):
            raise problem
    if not exists:
        raise CompileError(f"{type_name(group.receiver.type)} has no method '{group.name}'.")
    raise CompileError(f"No overload of {name} takes ({listed(each.value for each in arguments)}).")


def as_function(group: MethodGroup, viewer: Module) -> Function:
    """A method group where a delegate is wanted."""

    def call(*parameters: Expression) -> Expression:
        return invoke(group, [Argument(each) for each in parameters], viewer)

    return function(group.receiver.type, None, call)


def _call(
    receiver: Receiver, method: Method, arguments: Sequence[Expression], is_explicit: bool
) -> Expression:
    if receiver.is_base:
        if (inherited := implementation(method, receiver.type)) is None:
            raise CompileError(f"The base class has no code for {method.definition.name}.")
        method = inherited
    target = None if method.definition.is_static else receiver.value
    return Call(return_type(method), method, target, arguments, not receiver.is_base, is_explicit)
