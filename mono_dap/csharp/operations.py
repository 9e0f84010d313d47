"""Binds the syntax of operators, casts and the keywords that act as operators."""

from functools import partial

from mono_dap.csharp import assignments, numbers, operators, pointers, reflection, tree
from mono_dap.csharp.conversions import cast, is_castable, is_instance
from mono_dap.csharp.data import default, unwrapped
from mono_dap.csharp.errors import CompileError
from mono_dap.csharp.spelling import type_name
from mono_dap.csharp.syntax import Syntax, unsupported
from mono_dap.csharp.tree import Expression, constant
from mono_dap.csharp.type_binder import OPEN
from mono_dap.engine.relations import nullable
from mono_dap.engine.values import Null, Primitive
from mono_dap.symbols import ElementType as E
lazy from mono_dap.csharp.binder import Binder


def parenthesized(binder: Binder, syntax: Syntax) -> Expression:
    return binder.value(syntax.children[0])


def postfix(binder: Binder, syntax: Syntax) -> Expression:
    if syntax.tokens[0] in assignments.STEPS:
        return assignments.step(binder, syntax, gives_old=True)
    return binder.value(syntax.children[0])


def prefix(binder: Binder, syntax: Syntax) -> Expression:
    symbol, inner = syntax.tokens[0], syntax.children[0]
    if symbol in assignments.STEPS:
        return assignments.step(binder, syntax, gives_old=False)
    if symbol == "*":
        return pointers.pointee(binder.value(inner))
    if not operators.is_unary(symbol):
        raise unsupported(syntax)
    # The least int and long are literals, though their digits alone are too large for the type.
    for code, suffixes in ((E.I4, ""), (E.I8, "lL")):
        least = numbers.RANGES[code].start
        if symbol + inner.text.replace("_", "").rstrip(suffixes) == str(least):
            return constant(Primitive(binder.system.primitive(code), least))
    return operators.operate(symbol, [binder.value(inner)], binder.checked)


def binary(binder: Binder, syntax: Syntax) -> Expression:
    symbol, left, right = syntax["operator"].text, binder.value(syntax["left"]), binder.value(syntax["right"])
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
    return operators.operate(symbol, [left, right], binder.checked)


def conditional(binder: Binder, syntax: Syntax) -> Expression:
    return operators.conditional(*(binder.value(part) for part in syntax.children))


def checked(binder: Binder, syntax: Syntax) -> Expression:
    outer, binder.checked = binder.checked, syntax.tokens[0] == "checked"
    try:
        return binder.value(syntax.children[0])
    finally:
        binder.checked = outer


def cast_to(binder: Binder, syntax: Syntax) -> Expression:
    return cast(binder.operand(syntax["value"]), binder.type(syntax["type"]), binder.checked)


def as_type(binder: Binder, syntax: Syntax) -> Expression:
    operand, target = binder.value(syntax["left"]), binder.type(syntax["right"])
    if nullable(target) is not target:
        raise CompileError(f"'as' needs a type that can be null: write {type_name(target)}? or a cast.")
    if not (tree.is_null_literal(operand) or is_castable(operand.type, target)):
        raise CompileError(f"A {type_name(operand.type)} is never a {type_name(target)}.")
    return tree.Compute(
        target, lambda value: value if is_instance(target, value) else Null(target), [operand]
    )


def default_of(binder: Binder, syntax: Syntax) -> Expression:
    if "type" not in syntax.fields:
        return constant(Null(binder.system.unknown(tree.DEFAULT)))
    of = binder.type(syntax["type"])
    return tree.Constant(of, unwrapped(default(of)))


def type_of(binder: Binder, syntax: Syntax) -> Expression:
    of = binder.type(syntax["type"])
    is_open = any(each.name == OPEN for each in of.arguments)
    function = partial(reflection.type_object, of, as_definition=is_open)
    return tree.Perform(binder.system.core("System", "Type"), function, ())


def size_of(binder: Binder, syntax: Syntax) -> Expression:
    return constant(Primitive(binder.system.primitive(E.I4), pointers.size_of(binder.type(syntax["type"]))))
