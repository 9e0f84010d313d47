"""Lambdas and method groups, which have no type until they are converted to a delegate's."""

from collections.abc import Callable, Sequence

from mono_dap.csharp.conversions import implicitly
from mono_dap.csharp.errors import CompileError
from mono_dap.csharp.spelling import type_name
from mono_dap.csharp.syntax import Syntax, unsupported
from mono_dap.csharp.tree import Expression, Lambda, Temporary, Untyped
from mono_dap.engine.relations import methods_named, parameter_types, return_type
from mono_dap.engine.types import Method, Type
from mono_dap.symbols import ElementType as E
lazy from mono_dap.csharp.binder import Binder


def invoker(of: Type) -> Method | None:
    """A delegate type's Invoke."""
    is_delegate = of.base is not None and of.base.name == "System.MulticastDelegate"
    return methods_named(of, "Invoke")[0] if is_delegate else None


class Function(Untyped):
    """Its body is bound once for each list of parameter types that is tried."""

    arity: int | None
    declared: tuple[Type, ...] | None
    bind: Callable[..., Expression]
    tried: dict[tuple[Type, ...], Lambda | CompileError]

    def given(self, types: tuple[Type, ...]) -> Lambda | None:
        """The function with these parameters, typed as its body is."""
        if self.arity not in (None, len(types)) or self.declared not in (None, types):
            return None
        if types not in self.tried:
            parameters = [Temporary(each) for each in types]
            try:
                body = self.bind(*parameters)
                self.tried[types] = Lambda(body.type, parameters, body)
            except CompileError as error:
                self.tried[types] = error
        found = self.tried[types]
        return found if isinstance(found, Lambda) else None

    @property
    def problem(self) -> CompileError | None:
        """What is wrong with the body, if no parameter types have suited it."""
        errors = [each for each in self.tried.values() if isinstance(each, CompileError)]
        return errors[0] if errors and len(errors) == len(self.tried) else None

    def converted(self, target: Type) -> Expression:
        invoke = invoker(target)
        found = self.given(parameter_types(invoke)) if invoke else None
        if invoke is None or found is None:
            raise self.problem or CompileError(
                f"Cannot convert this {self.type.name} to {type_name(target)}."
            )
        result = return_type(invoke)
        body = found.body if result.code == E.VOID else implicitly(found.body, result)
        return Lambda(target, found.parameters, body)


def function(
    beside: Type, arity: int | None, bind: Callable[..., Expression], declared: Sequence[Type] | None = None
) -> Function:
    """`bind` makes the body from the parameters. A method group has no `arity`."""
    stand_in = beside.system.unknown("method group" if arity is None else "lambda")
    return Function(stand_in, arity, None if declared is None else tuple(declared), bind, {})


def lambda_expression(binder: Binder, syntax: Syntax) -> Expression:
    given, body, outer = syntax.fields.get("parameters"), syntax.children[-1], binder.parameters
    if given is None or syntax.text.startswith("async "):
        raise unsupported(syntax)
    if body.kind == "block":
        if [(each.kind, len(each.children)) for each in body.children] != [("return_statement", 1)]:
            raise CompileError("The body of a lambda must be an expression or a single return statement.")
        body = body.children[0].children[0]
    parameters = given.children if given.kind == "parameter_list" else (given,)
    names = [each.fields.get("name", each).name for each in parameters]
    types = [binder.type(each["type"]) for each in parameters if "type" in each.fields]
    return function(
        binder.place.owner,
        len(names),
        lambda *values: binder.value_with(body, {**outer, **dict(zip(names, values, strict=True))}),
        types or None,
    )
