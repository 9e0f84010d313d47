"""Binds what writes: assignments, increments, and `ref` and `out` arguments."""

from collections.abc import Callable

from mono_dap.csharp import numbers, operators, tree
from mono_dap.csharp.conversions import cast, has_operators, implicitly, is_implicit, lifted
from mono_dap.csharp.errors import CompileError
from mono_dap.csharp.shortcuts import element
from mono_dap.csharp.spelling import type_name
from mono_dap.csharp.syntax import Syntax
from mono_dap.csharp.tree import Expression
from mono_dap.engine.relations import is_nullable, methods_named, non_nullable, properties
from mono_dap.engine.types import Method
from mono_dap.engine.values import Primitive
from mono_dap.symbols import ElementType as E
lazy from mono_dap.csharp.binder import Binder

_INIT_ONLY = 0x20
STEPS = {"++": "op_Increment", "--": "op_Decrement"}


def setter_of(getter: Method) -> Method | None:
    owner = getter.owner
    setters = (each.setter for each in properties(owner) if each.getter is getter.definition)
    return next((owner.system.method(owner, each) for each in setters if each), None)


def is_variable(target: Expression) -> bool:
    """Whether it is storage that may be written, as opposed to a copy of a value."""
    if isinstance(target, tree.FieldRead):
        holder = target.target
        is_copied = holder is not None and holder.type.is_value_type and not is_variable(holder)
        return not (target.field.definition.flags & _INIT_ONLY or is_copied)
    if isinstance(target, tree.Perform):
        return target.function is element
    return isinstance(target, tree.Variable | tree.Declared)


def writable(target: Expression, syntax: Syntax) -> Expression:
    if isinstance(target, tree.Call) and target.method.definition.name.startswith("get_"):
        if setter_of(target.method) is None:
            raise CompileError(f"{syntax.brief} is read-only: it has no setter.")
        if not (target.target and target.target.type.is_value_type) or is_variable(target.target):
            return target
    elif is_variable(target) and (syntax.kind != "this" or target.type.is_value_type):
        return target
    if isinstance(target, tree.FieldRead) and target.field.definition.flags & _INIT_ONLY:
        raise CompileError(f"{syntax.brief} is read-only.")
    kind = "a constant" if isinstance(target, tree.Constant) else "read-only or a copy, not a variable"
    raise CompileError(f"{syntax.brief} cannot be assigned: it is {kind}.")


def assign(target: Expression, value: Expression) -> Expression:
    return tree.Assign(target.type, target, implicitly(value, target.type))


def _update(target: Expression, new: Callable[[Expression], Expression], gives_old: bool) -> Expression:
    old = tree.Temporary(target.type)
    return tree.Assign(target.type, target, new(old), old, gives_old)


def assignment(binder: Binder, syntax: Syntax) -> Expression:
    target = writable(binder.value(syntax["left"]), syntax["left"])
    symbol, value = syntax["operator"].text[:-1], binder.value(syntax["right"])
    if not symbol:
        return assign(target, value)
    if symbol == "??":
        old = tree.Temporary(target.type)
        result, new = operators.coalesce(old, value).type, implicitly(value, target.type)
        return tree.Assign(result, target, new, old, only_if_null=True)

    def combined(old: Expression) -> Expression:
        result = operators.operate(symbol, [old, value], binder.checked)
        narrows = numbers.is_numeric(non_nullable(result.type)) and (
            is_implicit(value, target.type) or symbol in ("<<", ">>", ">>>")
        )
        return cast(result, target.type, binder.checked) if narrows else implicitly(result, target.type)

    return _update(target, combined, False)


def step(binder: Binder, syntax: Syntax, *, gives_old: bool) -> Expression:
    symbol, operand = syntax.tokens[0], syntax.children[0]
    target = writable(binder.value(operand), operand)
    plain = non_nullable(target.type)

    def stepped(old: Expression) -> Expression:
        for owner in plain.lineage() if has_operators(plain) else ():
            for method in methods_named(owner, STEPS[symbol]):
                return tree.Call(plain, method, None, [old])
        if not (numbers.is_numeric(plain) or plain.is_enum):
            raise CompileError(f"The operator {symbol} cannot be applied to ({type_name(target.type)}).")
        one = tree.constant(Primitive(plain.system.primitive(E.I4), 1))
        return cast(operators.operate(symbol[0], [old, one], binder.checked), plain, binder.checked)

    is_lifted = is_nullable(target.type)
    return _update(target, (lambda old: lifted([old], stepped)) if is_lifted else stepped, gives_old)


def reference(binder: Binder, argument: Syntax) -> Expression:
    """`ref x`, `out x`, `out int x`, `out var x` or `out _`."""
    syntax = argument.children[-1]
    target: Expression
    if syntax.kind == "declaration_expression" and syntax["type"].text != "var":
        target = binder.declare(syntax["name"].name, binder.type(syntax["type"]))
    elif syntax.kind == "declaration_expression" or syntax.text == "_":
        target = binder.declare(syntax.fields.get("name", syntax).name, binder.system.unknown(tree.DEFAULT))
    elif not is_variable(target := binder.value(syntax)):
        raise CompileError(f"{syntax.brief} cannot be passed by reference: it is not a writable variable.")
    return tree.Reference(target.type, target, is_out="out" in argument.tokens)
