"""Binds what makes a value: `new` for objects, structs and arrays with their initializers, and tuples."""

from collections.abc import Sequence
from functools import partial

from mono_dap.csharp import access, anonymous, assignments, members, reflection, tree, tuples
from mono_dap.csharp.conversions import common_type, implicitly
from mono_dap.csharp.data import default, unwrapped
from mono_dap.csharp.errors import CompileError
from mono_dap.csharp.members import MethodGroup, Receiver
from mono_dap.csharp.overloads import Argument, listed, passed, resolve
from mono_dap.csharp.spelling import type_name
from mono_dap.csharp.syntax import Syntax
from mono_dap.csharp.tree import Expression
from mono_dap.engine.relations import is_assignable, is_nullable, methods_named
from mono_dap.engine.types import Type
from mono_dap.engine.values import Primitive
from mono_dap.symbols import ElementType as E
lazy from mono_dap.csharp.binder import Binder

_ABSTRACT = 0x80
_INITIALIZER = "initializer_expression"


def new_object(binder: Binder, syntax: Syntax) -> Expression:
    of = binder.type(syntax["type"])
    made = _construct(of, binder.arguments(syntax["arguments"]) if "arguments" in syntax.fields else [])
    if "initializer" not in syntax.fields:
        return made
    held = tree.Declared(of)
    steps = [tree.Assign(of, held, made), *_initialize(binder, held, syntax["initializer"]), held]
    return tree.Compute(of, lambda *values: values[-1], steps)


def _construct(of: Type, arguments: Sequence[Argument]) -> Expression:
    if of.definition is None or of.definition.flags & _ABSTRACT or not of.is_closed:
        raise CompileError(f"{type_name(of)} cannot be created: it is abstract, static or not fully known.")
    # The runtime takes a delegate's constructor arguments for addresses, unchecked.
    if is_nullable(of) or is_assignable(of, of.system.core("System", "Delegate")):
        if len(arguments) == 1:
            return implicitly(arguments[0].value, of)
        constructors = []
    else:
        constructors = methods_named(of, ".ctor")
    name = f"new {type_name(of)}"
    public = [each for each in constructors if each.definition.is_public]
    overload = resolve(public, (), arguments, name) or resolve(constructors, (), arguments, name)
    if of.is_value_type and not arguments and (overload is None or overload.method.definition.parameters):
        return tree.Compute(of, partial(unwrapped, default(of)), ())
    if overload is None:
        raise CompileError(f"No constructor of {type_name(of)} takes ({listed(a.value for a in arguments)}).")
    values = [implicitly(each.value, to) for each, to in zip(arguments, overload.takes, strict=True)]
    return tree.Call(of, overload.method, None, passed(overload, values), virtual=False, is_explicit=True)


def _initialize(binder: Binder, target: Expression, syntax: Syntax) -> list[Expression]:
    steps: list[Expression] = []
    receiver = Receiver(target.type, target)
    for each in syntax.children:
        if each.kind != "assignment_expression":
            add = members.lookup(receiver, "Add", ())
            if not isinstance(add, MethodGroup):
                raise CompileError(f"{type_name(target.type)} has no Add method for a list of elements.")
            given = each.children if each.kind == _INITIALIZER else [each]
            steps.append(members.invoke(add, [Argument(binder.value(one)) for one in given], binder.module))
            continue
        left, right = each["left"], each["right"]
        if left.kind == "identifier":
            member = access.member_value(binder, target, left)
        else:
            member = members.index(receiver, binder.arguments(left), binder.module)
        if right.kind == _INITIALIZER:
            steps += _initialize(binder, member, right)
        else:
            steps.append(assignments.assign(assignments.writable(member, left), binder.value(right)))
    return steps


def new_array(binder: Binder, syntax: Syntax) -> Expression:
    initializer = syntax.children[-1] if syntax.children[-1].kind == _INITIALIZER else None
    of, sizes, rank = None, [], syntax.tokens.count(",") + 1
    if spelled := syntax.fields.get("type"):
        of = binder.type(spelled)
        while spelled["type"].kind == "array_type":
            spelled = spelled["type"]
        sizes, rank = [binder.value(each) for each in spelled["rank"].children], of.rank
    number = binder.system.primitive(E.I4)
    items: list[Expression] = []
    if initializer:
        lengths, leaves = _shape(initializer, rank)
        items = [binder.value(each) for each in leaves]
        stated = [each.value if isinstance(each, tree.Constant) else None for each in sizes]
        counted = [Primitive(number, each) for each in lengths]
        if stated and stated != counted:
            raise CompileError("The array's size must be a constant that matches its elements: leave it out.")
        sizes = list(map(tree.constant, counted))
    if len(sizes) != rank:
        raise CompileError(f"{syntax.brief} needs a size or a list of elements.")
    of = of or binder.system.array(common_type(items, "elements of the array"), 0 if rank == 1 else rank)
    assert of.element is not None
    operands = [implicitly(each, number) for each in sizes] + [implicitly(each, of.element) for each in items]
    return tree.Perform(of, partial(reflection.new_shaped_array, of), operands)


def _shape(syntax: Syntax, rank: int) -> tuple[list[int], list[Syntax]]:
    """The length of each dimension, and the elements in row-major order."""
    lengths, level = [], [syntax]
    for _ in range(rank):
        lengths.append(len(level[0].children) if level else 0)
        if any(each.kind != _INITIALIZER or len(each.children) != lengths[-1] for each in level):
            raise CompileError("The rows of the array must be lists in braces, all of one length.")
        level = [inner for each in level for inner in each.children]
    return lengths, level


def new_anonymous(binder: Binder, syntax: Syntax) -> Expression:
    parts = {name: binder.value(value) for name, value in anonymous.declarators(syntax).items()}
    return anonymous.new(binder.system, parts)


def new_tuple(binder: Binder, syntax: Syntax) -> Expression:
    named = (each.fields.get("name") or each.children[-1] for each in syntax.children)
    last = (each["name"] if each.kind == "member_access_expression" else each for each in named)
    names = tuple(each.name if each.kind == "identifier" else None for each in last)
    result = tuples.literal([binder.value(each.children[-1]) for each in syntax.children], names)
    binder.tuple_names.note(result.type, names)
    return result
