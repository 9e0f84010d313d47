"""The methods that compilers generate for lambdas, iterators and async code, traced back to the source.

Nothing here reads symbols: MDBs record none of it, so it all comes from names and IL.
"""

import re
from functools import lru_cache

from msgspec import Struct

from mono_dap.symbols import Assembly, GenericSig, MethodDef, NamedSig, TypeDef, TypeSig
lazy from mono_dap.symbols import il

# Each of these has the spelling of Roslyn's C#, of mcs and of Visual Basic.
STATE_FIELDS = ("<>1__state", "$PC", "$State")
BUILDER_FIELDS = ("<>t__builder", "$builder", "$Builder")
CURRENT_FIELDS = ("<>2__current", "$current", "$Current")
_SUSPENDERS = ("AwaitUnsafeOnCompleted", "AwaitOnCompleted")
_GENERATED_TYPE = re.compile(r"<|_Closure\$|VB\$StateMachine")


def is_generated_type(definition: TypeDef) -> bool:
    """Whether a type is a closure or a state machine, rather than one that the user wrote."""
    return definition.enclosing is not None and bool(_GENERATED_TYPE.match(definition.name))


def source_type(definition: TypeDef) -> TypeDef:
    """The user's type in which the code of a type was written."""
    while definition.enclosing and is_generated_type(definition):
        definition = definition.enclosing
    return definition


def is_move_next(method: MethodDef) -> bool:
    """Whether a method holds the statements of an iterator or an async method."""
    return method.name == "MoveNext" and _has_field(method.declaring_type, STATE_FIELDS)


def is_async(method: MethodDef) -> bool:
    """Whether a method holds the statements of an async method."""
    return is_move_next(method) and _has_field(method.declaring_type, BUILDER_FIELDS)


def _has_field(definition: TypeDef, names: tuple[str, ...]) -> bool:
    return any(field.name in names for field in definition.fields)


@lru_cache(maxsize=1024)
def move_next_of(kickoff: MethodDef) -> MethodDef | None:
    """For an iterator or an async method as it is called, the method that holds its statements."""
    machines = {
        nested.full_name: method
        for nested in kickoff.declaring_type.nested
        if is_generated_type(nested) and _may_belong(nested, kickoff)
        for method in nested.methods
        if is_move_next(method)
    }
    if not machines or kickoff.body is None:
        return None
    created = (
        il.member(kickoff.assembly, each.token).owner
        for each in il.instructions(kickoff)
        if each.name == "newobj"
    )
    used = (_name_of(signature) for group in (kickoff.body.local_types, created) for signature in group)
    return next((machines[name] for name in used if name in machines), None)


def _may_belong(machine: TypeDef, kickoff: MethodDef) -> bool:
    # mcs names the machine of a lambda after the method around the lambda.
    return kickoff.name.startswith(("<", "_Lambda")) or kickoff.name.rpartition(".")[2] in machine.name


def _name_of(signature: TypeSig | None) -> str | None:
    if isinstance(signature, GenericSig):
        signature = signature.definition
    return signature.full_name if isinstance(signature, NamedSig) else None


@lru_cache(maxsize=1024)
def kickoff_of(method: MethodDef) -> MethodDef | None:
    """For the MoveNext of an iterator or an async method, the method that callers call."""
    enclosing = method.declaring_type.enclosing
    if enclosing is None or not is_move_next(method):
        return None
    return next((each for each in enclosing.methods if move_next_of(each) is method), None)


@lru_cache(maxsize=1024)
def iterators_in(assembly: Assembly) -> tuple[MethodDef, ...]:
    """The MoveNext of every iterator."""
    return tuple(m for m in assembly.methods_named("MoveNext") if is_move_next(m) and not is_async(m))


class Suspension(Struct, frozen=True):
    """An `await` whose task was not ready."""

    state: int
    """What the machine's state field holds meanwhile."""
    il_offset: int
    """Right after the call that registers the continuation."""


@lru_cache(maxsize=256)
def suspensions(move_next: MethodDef) -> tuple[Suspension, ...]:
    found, constant, state = [], 0, 0
    for each in il.instructions(move_next):
        if each.name.startswith("ldc.i4"):
            constant = each.token if each.operand is not None else int(each.name[7:].replace("m", "-"))
        elif each.name == "stfld" and il.member(move_next.assembly, each.token).name in STATE_FIELDS:
            state = constant
        elif each.name == "call" and il.member(move_next.assembly, each.token).name in _SUSPENDERS:
            found.append(Suspension(state, each.end))
    return tuple(found)
