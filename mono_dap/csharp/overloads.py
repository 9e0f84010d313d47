"""Overload resolution, for methods, indexers and operators alike."""

from collections.abc import Iterable, Sequence
from functools import partial

from msgspec import Struct

from mono_dap.csharp import numbers
from mono_dap.csharp.conversions import converts, is_implicit
from mono_dap.csharp.data import decimal_constant, from_constant, unwrapped
from mono_dap.csharp.errors import CompileError
from mono_dap.csharp.functions import Function, invoker
from mono_dap.csharp.inference import infer
from mono_dap.csharp.reflection import new_array
from mono_dap.csharp.spelling import type_name
from mono_dap.csharp.tree import Constant, Expression, Perform, Reference
from mono_dap.engine.relations import dereferenced, non_nullable, parameter_types, return_type
from mono_dap.engine.types import Method, Type
from mono_dap.symbols import ArraySig, ByRefSig, ElementType, GenericSig, Parameter, TypeParameterSig, TypeSig

_READ_ONLY = "System.Runtime.CompilerServices.IsReadOnlyAttribute"


class Argument(Struct, frozen=True):
    value: Expression
    name: str | None = None


class Candidate(Struct, frozen=True):
    takes: tuple[Type, ...]
    """The type that each argument is converted to."""
    penalty: tuple[int, ...]
    """Among candidates that take the same types, the least wins."""


class Overload(Candidate, frozen=True):
    method: Method
    positions: tuple[int, ...]
    """The parameter that each argument goes to."""
    is_expanded: bool


def best[C: Candidate](candidates: Iterable[C], arguments: Sequence[Expression], what: str) -> C | None:
    """The best of the candidates that the arguments fit, if they fit any."""
    fitting = [each for each in candidates if all(map(is_implicit, arguments, each.takes, strict=False))]
    for each in fitting:
        if all(other is each or _is_better(each, other, arguments) for other in fitting):
            return each
    if fitting:
        raise CompileError(f"{what} is ambiguous for ({listed(arguments)}): add a cast.")
    return None


def listed(arguments: Iterable[Expression]) -> str:
    return ", ".join(type_name(argument.type) for argument in arguments)


def _is_better(ours: Candidate, theirs: Candidate, arguments: Sequence[Expression]) -> bool:
    if ours.takes == theirs.takes:
        return ours.penalty < theirs.penalty
    return any(map(_converts_better, arguments, ours.takes, theirs.takes, strict=False)) and not any(
        map(_converts_better, arguments, theirs.takes, ours.takes, strict=False)
    )


def _converts_better(argument: Expression, ours: Type, theirs: Type) -> bool:
    if ours is theirs or argument.type is theirs:
        return False
    if argument.type is ours:
        return True
    if isinstance(argument, Function) and (first := invoker(ours)) and (second := invoker(theirs)):
        found = argument.given(parameter_types(first))
        if found is None or parameter_types(first) != parameter_types(second):
            return False
        results = return_type(first), return_type(second)
        if any(each.code == ElementType.VOID for each in results):
            return results[0].code != ElementType.VOID
        return _converts_better(found.body, *results)
    forth, back = converts(ours, theirs), converts(theirs, ours)
    if forth or back:
        return not back
    signed, unsigned = (numbers.RANGES.get(non_nullable(each).code) for each in (ours, theirs))
    return signed is not None and unsigned is not None and signed.start < 0 == unsigned.start


def resolve(
    methods: Iterable[Method], type_arguments: Sequence[Type], arguments: Sequence[Argument], what: str
) -> Overload | None:
    values = [argument.value for argument in arguments]
    candidates = []
    for method in methods:
        for is_expanded in (False, True):
            form = _form(method, type_arguments, arguments, is_expanded)
            if form and all(map(is_implicit, values, form.takes, strict=False)):
                candidates.append(form)
                break
    return best(candidates, values, what)


def _form(
    method: Method, type_arguments: Sequence[Type], arguments: Sequence[Argument], is_expanded: bool
) -> Overload | None:
    parameters = method.definition.parameters
    last = len(parameters) - 1
    if is_expanded and not (parameters and _has(parameters[last], "System.ParamArrayAttribute")):
        return None
    names = [parameter.name for parameter in parameters]
    positions: list[int] = []
    for index, argument in enumerate(arguments):
        if argument.name is not None and argument.name not in names:
            return None
        position = index if argument.name is None else names.index(argument.name)
        if is_expanded and position >= last:
            position = last
        elif position > last or position in positions:
            return None
        positions.append(position)
    omitted = [
        each for n, each in enumerate(parameters[: len(parameters) - is_expanded]) if n not in positions
    ]
    if not all(each.is_optional for each in omitted):
        return None
    for argument, position in zip(arguments, positions, strict=True):
        is_written = isinstance(parameters[position].type, ByRefSig) and not _has(
            parameters[position], _READ_ONLY
        )
        if is_written != isinstance(argument.value, Reference):
            return None
    signatures = [parameter.type for parameter in parameters]
    if is_expanded and isinstance(rest := signatures[last], ArraySig):
        signatures[last] = rest.element
    signatures = [signatures[position] for position in positions]
    if method.arguments or type_arguments:
        values = [argument.value for argument in arguments]
        chosen = type_arguments or infer(
            method, [dereferenced(method.resolve(each)) for each in signatures], values
        )
        if chosen is None or len(chosen) != len(method.arguments):
            return None
        method = method.owner.system.method(method.owner, method.definition, chosen)
    vague = sum(map(_vagueness, signatures))
    penalty = (bool(method.arguments), is_expanded, -len(parameters) * is_expanded, bool(omitted), vague)
    takes = tuple(dereferenced(method.resolve(signature)) for signature in signatures)
    return Overload(takes, penalty, method, tuple(positions), is_expanded)


def _has(parameter: Parameter, attribute: str) -> bool:
    return any(each.name == attribute for each in parameter.attributes)


def _vagueness(signature: TypeSig) -> int:
    """How many type parameters a signature mentions."""
    if isinstance(signature, GenericSig):
        return sum(map(_vagueness, signature.arguments))
    if isinstance(signature, ArraySig):
        return _vagueness(signature.element)
    return isinstance(signature, TypeParameterSig)


def passed(overload: Overload, values: Sequence[Expression]) -> list[Expression]:
    """One expression for each parameter, from arguments that have been converted to `overload.takes`."""
    parameters = overload.method.definition.parameters
    result: list[Expression] = []
    for index, declared in enumerate(map(dereferenced, parameter_types(overload.method))):
        given = [value for value, at in zip(values, overload.positions, strict=True) if at == index]
        if overload.is_expanded and index == len(parameters) - 1:
            result.append(Perform(declared, partial(new_array, declared), given))
        else:
            result.append(given[0] if given else _default(parameters[index], declared))
    return result


def _default(parameter: Parameter, declared: Type) -> Expression:
    raw = parameter.default if parameter.has_default else decimal_constant(parameter.attributes)
    of = declared if raw is None else non_nullable(declared)
    return Constant(declared, unwrapped(from_constant(of, raw)))
