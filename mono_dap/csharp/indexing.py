"""Binds brackets: `^1`, ranges and pointers here, and everything else as a member."""

from functools import partial

from mono_dap.csharp import members, operators, pointers, reflection, tree
from mono_dap.csharp.conversions import implicitly
from mono_dap.csharp.data import integer, string
from mono_dap.csharp.errors import CompileError, Thrown
from mono_dap.csharp.members import Receiver
from mono_dap.csharp.overloads import Argument
from mono_dap.csharp.runtime import Runtime
from mono_dap.csharp.spelling import type_name
from mono_dap.csharp.syntax import Syntax
from mono_dap.csharp.tree import Expression
from mono_dap.engine.values import Array, Primitive, String, Value
from mono_dap.symbols import ElementType as E
lazy from mono_dap.csharp.binder import Binder


def index(binder: Binder, receiver: Receiver, subscript: Syntax) -> Expression:
    target = receiver.value
    if target and len(subscript.children) == 1:
        only = subscript.children[0].children[-1]
        if target.type.code == E.PTR:
            return pointers.pointee(pointers.offset("+", target, binder.value(only)))
        if only.kind == "range_expression":
            return tree.let([target], partial(_range, binder, only))
        if _is_from_end(only):
            return _from_end(binder, target, only)
    return members.index(receiver, binder.arguments(subscript), binder.module)


def _is_from_end(syntax: Syntax) -> bool:
    return syntax.kind == "prefix_unary_expression" and syntax.tokens == ("^",)


def _length(target: Expression) -> Expression:
    receiver = Receiver(target.type, target)
    for name in ("Length", "Count"):
        if (member := members.lookup(receiver, name, ())) and not isinstance(member, members.MethodGroup):
            return members.read(receiver, member)
    raise CompileError(f"{type_name(target.type)} has no Length or Count to count from.")


def _position(binder: Binder, target: Expression, syntax: Syntax) -> Expression:
    from_end = _is_from_end(syntax)
    number = implicitly(
        binder.value(syntax.children[0] if from_end else syntax), binder.system.primitive(E.I4)
    )
    return operators.operate("-", [_length(target), number], None) if from_end else number


def _from_end(binder: Binder, target: Expression, syntax: Syntax) -> Expression:
    # The receiver keeps its own value for the index, so that the result can still be assigned to.
    held = tree.Temporary(target.type)
    receiver = Receiver(target.type, tree.Let(target.type, held, target, held))
    return members.index(receiver, [Argument(_position(binder, held, syntax))], binder.module)


def _range(binder: Binder, syntax: Syntax, target: Expression) -> Expression:
    if target.type.code not in (E.STRING, E.SZARRAY):
        raise CompileError(f"A range needs a string or an array, not {type_name(target.type)}.")
    bounds = [_position(binder, target, each) for each in syntax.children]
    length = _length(target)
    if syntax.text.startswith(".."):
        bounds.insert(0, tree.constant(Primitive(length.type, 0)))
    return tree.Perform(target.type, _slice, [target, length, *[*bounds, length][:2]])


async def _slice(runtime: Runtime, whole: Value, length: Value, first: Value, last: Value) -> Value:
    start, end = integer(first), integer(last)
    if not 0 <= start <= end <= integer(length):
        raise Thrown("System.ArgumentOutOfRangeException", "The range is outside the sequence.")
    if isinstance(whole, String):
        return string(whole.type, (await runtime.text(whole))[start:end])
    assert isinstance(whole, Array) and whole.type.base is not None
    number, array = length.type, whole.type.base
    count = Primitive(number, end - start)
    part = await reflection.new_shaped_array(whole.type, runtime, count)
    source, destination = ((array, whole), (number, first)), ((array, part), (number, Primitive(number, 0)))
    await runtime.call_core(array, "Copy", None, *source, *destination, (number, count))
    return part
