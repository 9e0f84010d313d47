"""Finds the methods that a name in a Mono stack trace can stand for.

Exceptions spell types as reflection does: ``Ns.Outer`1+Inner[T].Run[U] (System.Int32 count)``.
The runtime's own dumps leave out the names of parameters: `Ns.Outer/Inner.Run (int)`.
"""

import re

from mono_dap.symbols.signatures import (
    PRIMITIVE_NAMES,
    ArraySig,
    ByRefSig,
    ElementType,
    GenericSig,
    NamedSig,
    PointerSig,
    PrimitiveSig,
    TypeParameterSig,
    TypeSig,
)
lazy from mono_dap.symbols.assembly import Assembly
lazy from mono_dap.symbols.definitions import MethodDef, TypeDef

_ANY = "\0"  # In a spelling, stands for text that this assembly cannot tell.
_ASYNC = "System.Runtime.CompilerServices.AsyncStateMachineAttribute"
_MAX_NAME = 8192
_TYPE_ARGUMENTS = re.compile(r"(?<!\\)\[|(?<=\w)<")
_DUMP_KEYWORDS = {"Boolean": "bool", "Int32": "int", "UInt32": "uint", "Int64": "long", "UInt64": "ulong"}


class MethodIndex:
    """The methods of an assembly by their printed names. Only the types that are named get read."""

    def __init__(self, assembly: Assembly):
        self._assembly = assembly
        self._methods: dict[TypeDef, dict[str, list[MethodDef]]] = {}

    def find(self, text: str) -> list[MethodDef]:
        """Several, where overloads differ only in what Mono does not print."""
        name, _, parameters = text.removesuffix(")").rpartition(" (")
        if len(text) > _MAX_NAME:
            return []
        # A method's name can hold dots, as in `.ctor` and `System.IDisposable.Dispose`.
        found: list[MethodDef] = []
        for dot in re.finditer(r"\.", name):
            if type_ := self._type(name[: dot.start()]):
                found += self._methods_of(type_).get(_open_method(name[dot.end() :]), ())
        if not parameters or " " in parameters.replace(", ", ","):
            return [method for method in found if _matches(_parameters(method), parameters)]
        types = split_types(parameters)
        return [
            method
            for method in found
            if len(method.parameters) == len(types)
            and all(map(_fits_dump, [each.type for each in method.parameters], types, strict=False))
        ]

    def _type(self, text: str) -> TypeDef | None:
        if ("[" in text or _TYPE_ARGUMENTS.search(text)) and not text.endswith(("]", ">")):
            return None
        top, *nested = re.split(r"(?<!\\)[+/]", _TYPE_ARGUMENTS.split(text)[0])
        namespace, _, name = top.rpartition(".")
        outermost, *inner = (each.replace("\\", "") for each in (name, *nested))
        return self._assembly.find_nested(namespace, outermost, inner)

    def _methods_of(self, type_: TypeDef) -> dict[str, list[MethodDef]]:
        if type_ not in self._methods:
            named = self._methods[type_] = {}
            for method in type_.methods:
                generics = ",".join(method.generic_parameters)
                named.setdefault(f"{method.name}[{generics}]" if generics else method.name, []).append(method)
                if generics:
                    named.setdefault(f"{method.name}<>", []).append(method)
        return self._methods[type_]


def state_machine_body(method: MethodDef) -> MethodDef | None:
    """The MoveNext that Mono prints under a method's name.

    Mono goes by this attribute alone, so an iterator's does not count, and an obfuscated one does.
    """
    if not method.declaring_type.nested:
        return None
    for attribute in method.attributes:
        if attribute.name == _ASYNC:
            for type_ in method.declaring_type.nested:
                if any(_names(argument, type_) for argument in attribute.arguments):
                    return next((each for each in type_.methods if each.name == "MoveNext"), None)
    return None


def _names(argument: object, type_: TypeDef) -> bool:
    return str(argument).replace("\\", "") == type_.full_name


def _matches(spelling: str, text: str) -> bool:
    if _ANY not in spelling:
        return spelling == text
    return bool(re.fullmatch("[^ ]+".join(map(re.escape, spelling.split(_ANY))), text))


def _open_method(name: str) -> str:
    """A dump's `Run<int>` as `Run<>`."""
    return re.sub(r"(?<=\w)<.*>$", "<>", name)


def _fits_dump(type_: TypeSig, text: str) -> bool:
    """False if a dump cannot have printed a type this way."""
    match type_:
        case PrimitiveSig(code) if code in PRIMITIVE_NAMES and code != ElementType.TYPEDBYREF:
            return text == _DUMP_KEYWORDS.get(PRIMITIVE_NAMES[code], PRIMITIVE_NAMES[code].lower())
        case NamedSig():
            return text.rpartition("/")[2].rpartition(".")[2] == type_.path[-1]
        case GenericSig(definition):
            return _fits_dump(definition, _TYPE_ARGUMENTS.split(text)[0])
        case ArraySig(element):
            return text.endswith("]") and _fits_dump(element, text.rpartition("[")[0])
        case PointerSig(element) | ByRefSig(element):
            return text.endswith("&" if isinstance(type_, ByRefSig) else "*") and _fits_dump(
                element, text[:-1]
            )
    return True


def split_types(text: str) -> list[str]:
    """Splits a list of parameters at the commas that are outside brackets."""
    depth, types = 0, [""]
    for character in text:
        depth += (character in "<[(") - (character in ">])")
        if character == "," and not depth:
            types.append("")
        else:
            types[-1] += character
    return types


def _parameters(method: MethodDef) -> str:
    spellings = []
    for parameter in method.parameters:
        type_ = parameter.type
        # Mono prints the definition of a generic type, so List<int> and List<string> both read List`1[T].
        is_generic = isinstance(type_, GenericSig)
        spelling = _spell(type_, method, hide_arguments=is_generic)
        spellings.append(f"{spelling} {parameter.name}".rstrip())
    return ", ".join(spellings)


def spell_type(type_: TypeSig, method: MethodDef) -> str:
    """A type that a method mentions, as reflection spells it, with `?` for what is unknown."""
    return _spell(type_, method).replace(_ANY, "?")


def _spell(type_: TypeSig, method: MethodDef, hide_arguments: bool = False) -> str:
    match type_:
        case PrimitiveSig(code) if code in PRIMITIVE_NAMES:
            return f"System.{PRIMITIVE_NAMES[code]}"
        case NamedSig():
            return type_.full_name
        case GenericSig(definition, arguments):
            inside = _ANY if hide_arguments else ",".join(_spell(each, method) for each in arguments)
            return f"{definition.full_name}[{inside}]"
        case ArraySig(element, rank):
            return f"{_spell(element, method)}[{'*' if rank == 1 else ',' * (rank - 1)}]"
        case PointerSig(element):
            return _spell(element, method) + "*"
        case ByRefSig(element):
            return _spell(element, method) + "&"
        # A constructor alone is printed with the type's arguments in place of its parameters.
        case TypeParameterSig(index, of_method) if method.name != ".ctor":
            names = (method if of_method else method.declaring_type).generic_parameters
            return names[index] if index < len(names) else _ANY
    return _ANY
