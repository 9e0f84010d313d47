"""Methods and frames under the names and lines that they have in the source."""

import re
from functools import lru_cache

from mono_dap.csharp.spelling import generic_suffix, type_name
from mono_dap.debugger.generated import kickoff_of, source_type
from mono_dap.engine.interface import ManagedFrame
from mono_dap.engine.types import Method
from mono_dap.symbols import ElementType, MethodDef, SequencePoint

_LOCAL_FUNCTION = re.compile(r"<(.+)>g__(.+?)(?:\||\d+_\d+$)")
_LAMBDA = re.compile(r"<(.*)>[bm]__|_Lambda\$")
_OUTER_METHOD = re.compile(r"<(.+)>c__")
_ACCESSOR = re.compile(r"(get|set|add|remove)_(.+)")


def shown_point(frame: ManagedFrame) -> SequencePoint | None:
    """Hidden code counts as part of the statement before it, or of the first."""
    nearest = None
    for point in frame.method.symbols.sequence_points if frame.method.symbols else ():
        if nearest is not None and point.il_offset > frame.il_offset:
            break
        if not point.hidden:
            nearest = point
    return nearest


@lru_cache(maxsize=4096)
def method_name(method: Method) -> str:
    """Such as `Shop.Cart<int>.Add(int item)`, `Shop.Cart.Total.get()` or `Shop.Cart.Sort.lambda(Item a)`."""
    system, module = method.owner.system, method.module
    arguments = (*method.owner.arguments, *method.arguments)
    # A state machine has the type parameters of the types around it, then those of its method.
    if kickoff := kickoff_of(method.definition):
        count = len(kickoff.declaring_type.generic_parameters)
        method = system.method(
            system.named(module, kickoff.declaring_type, arguments[:count]), kickoff, arguments[count:]
        )
    definition, owner = method.definition, source_type(method.definition.declaring_type)
    count = len(owner.generic_parameters)
    head, *tail = _name_parts(definition)
    head += generic_suffix([type_name(argument) for argument in arguments[count:]])
    owner_name = type_name(system.named(module, owner, arguments[:count]))
    if "@" in owner.name:  # F# makes a class of each closure, named after its function and line.
        owner_name, _, function = owner_name.rpartition(".")
        head, tail = function.partition("@")[0], ["lambda"]
    prefix = "static " if definition.name == ".cctor" else ""
    return f"{prefix}{'.'.join(filter(None, [owner_name, head, *tail]))}({', '.join(_parameters(method))})"


def _name_parts(definition: MethodDef) -> list[str]:
    name = definition.name
    if match := _LOCAL_FUNCTION.match(name):
        return [_plain(match[1], definition), match[2]]
    if match := _LAMBDA.match(name):
        outer, holder = match[1], definition.declaring_type
        # mcs puts the name of the method around a lambda on its closure instead.
        while not outer and holder.enclosing:
            found = _OUTER_METHOD.match(holder.name)
            outer, holder = found[1] if found else "", holder.enclosing
        return [_plain(outer or "", definition), "lambda"]
    if (match := _ACCESSOR.fullmatch(name)) and definition.is_special_name:
        return [match[2], match[1]]
    return [_plain(name, definition)]


def _plain(name: str, definition: MethodDef) -> str:
    if name in (".ctor", ".cctor"):
        return source_type(definition.declaring_type).name.partition("`")[0]
    return "Main" if name in ("<Main>$", "<Main>") else name


def _parameters(method: Method) -> list[str]:
    parameters = []
    for index, parameter in enumerate(method.definition.parameters):
        declared = method.parameter_type(index)
        if "<>c__DisplayClass" in declared.name:  # What a local function captures.
            continue
        passing = "" if declared.code != ElementType.BYREF else "out " if parameter.is_out else "ref "
        parameters.append(f"{passing}{type_name(declared)} {parameter.name}".rstrip())
    return parameters
