"""The names that can follow what has been typed of an expression."""

import re
from collections.abc import Iterator

from mono_dap.csharp.binding import meaning_of
from mono_dap.csharp.members import searched
from mono_dap.csharp.names import Names, Namespace, enclosing_types
from mono_dap.csharp.place import Place
from mono_dap.csharp.spelling import KEYWORDS
from mono_dap.csharp.tree import Expression
from mono_dap.engine.errors import DebugError
from mono_dap.engine.relations import properties
from mono_dap.engine.types import Type

_TYPED = re.compile(r"(.*?)(\??\.\s*)?([\w$]*)", re.DOTALL)
_KEYWORDS = (*KEYWORDS.values(), "true", "false", "null", "new", "typeof", "nameof", "sizeof", "default")

Candidate = tuple[str, str]
"""A name, and its kind in the protocol's words."""


def complete(typed: str, place: Place, exception: Type | None) -> tuple[str, list[Candidate]]:
    """The unfinished name at the end of the text, and what it can become. Nothing is evaluated."""
    match = _TYPED.fullmatch(typed)
    assert match is not None
    before, dot, stem = match.groups()
    found: dict[str, str] = {}
    for name, kind in _after_dot(_receiver(before), place, exception) if dot else _alone(place, exception):
        if name.lower().startswith(stem.lower()) and name.removeprefix("$").isidentifier():
            found.setdefault(name, kind)
    return stem, sorted(found.items())


def _receiver(text: str) -> str:
    """The primary expression that the text ends with."""
    depth, in_string = 0, False
    for index in reversed(range(len(text))):
        character = text[index]
        if character == '"' and text[index - 1 : index] != "\\":
            in_string = not in_string
        elif not in_string:
            depth += (character in ")]") - (character in "([")
            is_part = (
                character.isalnum() or character in "_.$@()[]" or text[index : index + 2] in ("?.", "?[")
            )
            if depth < 0 or not (depth or is_part):
                return text[index + 1 :]
    return text


def _alone(place: Place, exception: Type | None) -> Iterator[Candidate]:
    yield from ((name, "variable") for name in (*place.variables, *["$exception"] * bool(exception)))
    for depth, owner in enumerate(enclosing_types(place.owner)):
        yield from _members(owner, place, static=True)
        if not depth and "this" in place.variables:
            yield from _members(owner, place, static=False)
    own = place.owner.definition.namespace.split(".") if place.owner.definition else []
    usings = [each.namespace or "" for each in place.imports if not each.alias] or ["System"]
    for namespace in {*(".".join(own[:count]) for count in range(len(own) + 1)), *usings}:
        yield from _in_namespace(namespace, place)
    yield from ((keyword, "keyword") for keyword in _KEYWORDS)


def _after_dot(receiver: str, place: Place, exception: Type | None) -> Iterator[Candidate]:
    try:
        meaning = meaning_of(receiver, place, exception)
    except DebugError:
        return
    if isinstance(meaning, Expression):
        yield from _members(meaning.type, place, static=False)
    elif isinstance(meaning, Type):
        yield from _members(meaning, place, static=True)
    elif isinstance(meaning, Namespace):
        yield from _in_namespace(meaning.name, place)


def _members(of: Type, place: Place, *, static: bool) -> Iterator[Candidate]:
    for owner in searched(of):
        if definition := owner.definition:
            members = [
                *((each.name, "field", each) for each in definition.fields),
                *(
                    (each.name, "property", each.getter)
                    for each in properties(owner)
                    if not each.parameter_types
                ),
                *((each.name, "method", each) for each in definition.methods if not each.is_special_name),
            ]
            for name, kind, member in members:
                if (
                    member
                    and member.is_static == static
                    and (member.is_public or owner.module is place.module)
                ):
                    yield name, kind
            yield from ((each.name.partition("`")[0], "class") for each in definition.nested if static)


def _in_namespace(namespace: str, place: Place) -> Iterator[Candidate]:
    prefix = namespace and namespace + "."
    for module in Names(place).near:
        if assembly := module.assembly:
            inner = (each.removeprefix(prefix) for each in assembly.namespaces if each.startswith(prefix))
            yield from ((each.partition(".")[0], "module") for each in inner)
            for each in assembly.types_in(namespace):
                if module is place.module or each.is_public:
                    yield each.name.partition("`")[0], "class"
