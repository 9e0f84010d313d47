"""Infers a generic method's type arguments from its arguments, through the bodies of lambdas."""

from collections.abc import Sequence

from mono_dap.csharp.conversions import converts
from mono_dap.csharp.functions import Function, invoker
from mono_dap.csharp.tree import Expression
from mono_dap.engine.relations import parameter_types, return_type, supertypes
from mono_dap.engine.types import Method, Type
from mono_dap.symbols import ElementType as E


def infer(method: Method, formals: Sequence[Type], values: Sequence[Expression]) -> list[Type] | None:
    """`formals` are the types that the values go to, in terms of the method's unbound parameters."""
    inference = _Inference(method.arguments)
    waiting: list[tuple[Function, Method]] = []
    for formal, value in zip(formals, values, strict=True):
        if not isinstance(value, Function):
            inference.bound(formal, value.type)
        elif (invoke := invoker(formal)) and value.arity in (None, len(invoke.definition.parameters)):
            waiting.append((value, invoke))
            for inner, declared in zip(parameter_types(invoke), value.declared or (), strict=False):
                inference.bound(inner, declared)
        else:
            return None
    while waiting:
        # A lambda goes first if no other can still tell something about its parameters.
        inputs = [inference.mentioned(*parameter_types(invoke)) for _, invoke in waiting]
        outputs = [inference.mentioned(return_type(invoke)) for _, invoke in waiting]
        ready = [n for n, each in enumerate(inputs) if all(inference.bounds[of] for of in each)]
        if not ready:
            return None
        first = min(ready, key=lambda n: any(inputs[n] & each for each in outputs[:n] + outputs[n + 1 :]))
        value, invoke = waiting.pop(first)
        if not all(map(inference.fix, inputs[first])):
            return None
        if (found := value.given(tuple(map(inference.filled, parameter_types(invoke))))) is None:
            return None
        inference.bound(return_type(invoke), found.type)
    return (
        [inference.fixed[each] for each in method.arguments]
        if all(map(inference.fix, method.arguments))
        else None
    )


class _Inference:
    def __init__(self, unknowns: Sequence[Type]) -> None:
        self.bounds: dict[Type, list[Type]] = {each: [] for each in unknowns}
        self.fixed: dict[Type, Type] = {}
        self._exact: dict[Type, Type] = {}
        self._upper: dict[Type, list[Type]] = {each: [] for each in unknowns}

    def bound(self, formal: Type, actual: Type, *, is_nested: bool = False, is_upper: bool = False) -> None:
        if actual.code in (E.VAR, E.VOID):
            return
        if formal in self.bounds:
            self.bounds[formal].append(actual)
            if is_upper:
                self._upper[formal].append(actual)
            if is_nested and actual.is_value_type:
                self._exact[formal] = actual
        elif formal.code == E.BYREF and formal.element:
            self.bound(
                formal.element, actual.element if actual.code == E.BYREF and actual.element else actual
            )
        elif formal.element and actual.element:
            self.bound(formal.element, actual.element, is_nested=True)
        elif formal.arguments:
            found = [each for each in supertypes(actual) if each.definition is formal.definition]
            if len(found) == 1:
                inputs = _inputs(formal)
                for inner, argument in zip(formal.arguments, found[0].arguments, strict=True):
                    self.bound(inner, argument, is_nested=True, is_upper=inner in inputs)

    def fix(self, unknown: Type) -> bool:
        if unknown not in self.fixed:
            candidates, upper = self.bounds[unknown], self._upper[unknown]
            lower = [each for each in candidates if each not in upper]
            fitting = (
                each
                for each in (*lower, *upper)
                if all(converts(other, each) for other in lower)
                and all(converts(each, other) for other in upper)
            )
            if (found := self._exact.get(unknown) or next(fitting, None)) is None:
                return False
            self.fixed[unknown] = found
        return True

    def mentioned(self, *types: Type) -> set[Type]:
        inner = (self.mentioned(*each.arguments, *filter(None, [each.element])) for each in types)
        return {each for each in types if each in self.bounds}.union(*inner)

    def filled(self, of: Type) -> Type:
        if of.rank and of.element:
            return of.system.array(self.filled(of.element), 0 if of.code == E.SZARRAY else of.rank)
        if of.arguments and of.module and of.definition:
            return of.system.named(of.module, of.definition, [self.filled(each) for each in of.arguments])
        return self.fixed.get(of, of)


def _inputs(of: Type) -> Sequence[Type]:
    """The type arguments that a delegate or a comparer takes in, for which a base type will do."""
    if invoke := invoker(of):
        return parameter_types(invoke)
    return of.arguments if of.name.endswith("Comparer`1") else ()
