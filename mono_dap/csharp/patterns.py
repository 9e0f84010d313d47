"""Binds patterns and switch expressions."""

import math
from collections.abc import Callable, Sequence
from functools import partial, reduce

from mono_dap.csharp import access, numbers, operators, tree, tuples
from mono_dap.csharp.conversions import common_type, implicitly, is_castable, is_instance
from mono_dap.csharp.errors import CompileError, Thrown
from mono_dap.csharp.members import Receiver
from mono_dap.csharp.spelling import type_name
from mono_dap.csharp.syntax import Syntax
from mono_dap.csharp.tree import Expression
from mono_dap.engine.relations import non_nullable
from mono_dap.engine.types import Type
from mono_dap.engine.values import Value
lazy from mono_dap.csharp.binder import Binder


def is_pattern(binder: Binder, syntax: Syntax) -> Expression:
    subject, pattern = syntax.children
    if subject.kind == "null_literal" and syntax.kind == "is_pattern_expression":
        raise CompileError("A pattern needs a value with a type, which null is not.")
    if syntax.kind == "is_expression" and isinstance(of := _type_or_value(binder, pattern), Type):
        return tree.test(partial(is_instance, of), binder.value(subject))
    return tree.let([binder.value(subject)], partial(_match, binder, pattern))


def _match(binder: Binder, syntax: Syntax, subject: Expression) -> Expression:
    parts = syntax.children
    match syntax.kind:
        case "discard":
            return _always(subject)
        case "parenthesized_pattern" | "constant_pattern":
            return _match(binder, parts[0], subject)
        case "negated_pattern":
            return operators.operate("!", [_match(binder, parts[0], subject)], None)
        case "and_pattern" | "or_pattern":
            symbol = "&&" if syntax.kind == "and_pattern" else "||"
            return operators.logical(symbol, *(_match(binder, each, subject) for each in parts))
        case "relational_pattern":
            return _compare(syntax.tokens[0], subject, binder.value(parts[0]), parts[0])
        case "declaration_pattern" if syntax["type"].text == "var":
            return _designate(binder, parts[-1], subject)
        case "type_pattern" | "declaration_pattern" | "recursive_pattern":
            of = binder.type(syntax["type"]) if "type" in syntax.fields else subject.type
            rest = parts["type" in syntax.fields :]
            return _narrowed(subject, of, partial(_details, binder, rest))
    found = _type_or_value(binder, syntax)
    if isinstance(found, Type):
        return tree.test(partial(is_instance, found), subject)
    return tree.any_null(subject) if tree.is_null_literal(found) else _compare("==", subject, found, syntax)


def _type_or_value(binder: Binder, syntax: Syntax) -> Type | Expression:
    """What stands after `is`, where the grammar cannot tell a type from a constant."""
    if syntax.kind == "qualified_name":
        outer, name = binder.type_or_namespace(syntax["qualifier"]), syntax["name"]
        if isinstance(outer, Type) and not binder.names.inside(outer, name.name, binder.type_arguments(name)):
            return binder.as_value(access.member(binder, Receiver(outer, None), name), syntax)
    if syntax.kind == "qualified_name" or syntax.kind.endswith("_type"):
        return binder.type(syntax)
    found = binder.meaning(syntax)
    return found if isinstance(found, Type) else binder.as_value(found, syntax)


def _always(beside: Expression) -> Expression:
    return tree.constant(tree.boolean(beside.type, True))


def _narrowed(subject: Expression, of: Type, rest: Callable[[Expression], Expression]) -> Expression:
    held, wanted = non_nullable(subject.type), non_nullable(of)
    if not (held is wanted if held.is_value_type and wanted.is_value_type else is_castable(held, wanted)):
        raise CompileError(f"A {type_name(subject.type)} never matches a pattern of {type_name(of)}.")
    test = tree.test(partial(is_instance, of), subject)
    return operators.logical("&&", test, rest(tree.retyped(subject, non_nullable(of))))


def _compare(symbol: str, subject: Expression, value: Expression, syntax: Syntax) -> Expression:
    if not isinstance(value, tree.Constant):
        raise CompileError(f"A pattern needs a constant, which {syntax.brief} is not: use an operator.")
    is_nan = value.type.code in numbers.REALS and math.isnan(numbers.number_of(value.value))
    if subject.type.is_value_type:
        value = implicitly(value, non_nullable(subject.type))

    def compared(narrow: Expression) -> Expression:
        if is_nan and symbol == "==":
            return operators.operate("!=", [narrow, narrow], None)
        return operators.operate(symbol, [narrow, value], None)

    return _narrowed(subject, value.type, compared)


def _designate(binder: Binder, name: Syntax, subject: Expression) -> Expression:
    return tree.test(
        lambda _: True, tree.Assign(subject.type, binder.declare(name.name, subject.type), subject)
    )


def _details(binder: Binder, clauses: Sequence[Syntax], subject: Expression) -> Expression:
    tests = [_always(subject)]
    for clause in clauses:
        if clause.kind == "property_pattern_clause":
            tests += [_property(binder, each, subject) for each in clause.children]
        elif clause.kind == "positional_pattern_clause":
            items = tuples.elements(subject)
            if len(items) != len(clause.children):
                raise CompileError(f"The pattern {clause.brief} needs a tuple of as many elements.")
            pairs = zip(clause.children, items, strict=True)
            tests += [_match(binder, each.children[-1], item) for each, item in pairs]
        else:
            tests.append(_designate(binder, clause, subject))
    return reduce(partial(operators.logical, "&&"), tests)


def _property(binder: Binder, syntax: Syntax, subject: Expression) -> Expression:
    if len(syntax.children) != 2:
        raise CompileError(f"The pattern {syntax.brief} needs a member's name and a colon before it.")

    def follow(path: Syntax, then: Callable[[Expression], Expression]) -> Expression:
        def read(holder: Expression) -> Expression:
            return tree.let([access.member_value(binder, holder, path.fields.get("name", path))], then)

        if path.kind != "member_access_expression":
            return read(subject)
        return follow(path["expression"], lambda holder: _narrowed(holder, holder.type, read))

    return follow(syntax.children[0], partial(_match, binder, syntax.children[1]))


def switch(binder: Binder, syntax: Syntax) -> Expression:
    def body(subject: Expression) -> Expression:
        arms = []
        for arm in syntax.children[1:]:
            pattern, *guards, result = arm.children
            test = _match(binder, pattern, subject)
            for guard in guards:
                test = operators.logical("&&", test, binder.value(guard.children[0]))
            arms.append((test, binder.value(result)))
        of = common_type([value for _, value in arms], "arms of the switch")
        rest: Expression = tree.Compute(of, _unmatched, ())
        for test, value in reversed(arms):
            rest = tree.Conditional(of, test, implicitly(value, of), rest)
        return rest

    return tree.let([binder.value(syntax.children[0])], body)


def _unmatched() -> Value:
    raise Thrown("System.InvalidOperationException", "No arm of the switch matches the value.")
