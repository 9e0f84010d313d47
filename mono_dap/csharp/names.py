"""Finds the types and namespaces that names stand for at a place."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property

from msgspec import Struct

from mono_dap.csharp.errors import CompileError
from mono_dap.csharp.extensions import enumerable
from mono_dap.csharp.place import Place
from mono_dap.csharp.spelling import KEYWORDS
from mono_dap.engine.modules import Module
from mono_dap.engine.types import Type

_BY_KEYWORD = {keyword: name.removeprefix("System.") for name, keyword in KEYWORDS.items()}
_USUAL_USINGS = (
    "System",
    "System.Collections.Generic",
    "System.IO",
    "System.Linq",
    "System.Text",
    "System.Threading",
    "System.Threading.Tasks",
)


class Namespace(Struct, frozen=True):
    name: str


def enclosing_types(of: Type) -> Iterator[Type]:
    """A type, then those that it is nested in."""
    definition = of.definition
    while definition and of.module:
        yield of.system.named(of.module, definition, of.arguments[: len(definition.generic_parameters)])
        definition = definition.enclosing


def nested_type(outer: Type, name: str, arguments: Sequence[Type]) -> Type | None:
    """A type that `outer` itself declares."""
    wanted = _metadata_name(name, arguments)
    for definition in outer.definition.nested if outer.definition else ():
        if definition.name == wanted and outer.module:
            return outer.system.named(outer.module, definition, (*outer.arguments, *arguments))
    return None


def _metadata_name(name: str, arguments: Sequence[Type]) -> str:
    return f"{name}`{len(arguments)}" if arguments else name


class Names:
    def __init__(self, place: Place) -> None:
        self._place = place
        self._system = place.owner.system

    def keyword(self, text: str) -> Type:
        name = {"nint": "IntPtr", "nuint": "UIntPtr"}.get(text) or _BY_KEYWORD[text]
        return self._system.core("System", name)

    def static_imports(self) -> list[Type]:
        """The types of `using static`."""
        imports = self._place.imports
        return [
            self._system.resolve(each.type, self._place.module)
            for each in imports
            if each.type and not each.alias
        ]

    def simple(self, name: str, arguments: Sequence[Type]) -> Type | Namespace | None:
        place = self._place
        if not arguments and name in place.type_parameters:
            return place.type_parameters[name]
        for outer in (*enclosing_types(place.owner), *self.static_imports()):
            if found := self.inside(outer, name, arguments):
                return found
        namespace = place.owner.definition.namespace if place.owner.definition else ""
        while namespace:
            if found := self._in_namespace(namespace, name, arguments, self.near):
                return found
            namespace = namespace.rpartition(".")[0]
        for each in place.imports:
            if each.alias == name and not arguments:
                return (
                    self._system.resolve(each.type, place.module)
                    if each.type
                    else Namespace(each.namespace or "")
                )
        usings = [each.namespace for each in place.imports if each.namespace and not each.alias]
        return (
            self._in_namespace("", name, arguments, self.near)
            or self._among(usings, name, arguments)
            or self._guess(name, arguments)
            or (enumerable(self._system) if name == "Enumerable" else None)
            or self.inside(Namespace(""), name, arguments)
        )

    def inside(
        self, outer: Type | Namespace, name: str, arguments: Sequence[Type]
    ) -> Type | Namespace | None:
        if isinstance(outer, Type):
            return next(filter(None, (nested_type(each, name, arguments) for each in outer.lineage())), None)
        if (outer.name, name) == ("System", "Linq"):
            return Namespace("System.Linq")
        if (outer.name, name) == ("System.Linq", "Enumerable"):
            return enumerable(self._system)
        # Looking in a module opens its file, so the ones that the code refers to go first.
        return self._in_namespace(outer.name, name, arguments, self.near) or self._in_namespace(
            outer.name, name, arguments, self._system.modules
        )

    @cached_property
    def near(self) -> list[Module]:
        own = self._place.module
        referenced = map(self._system.module_named, own.assembly.references if own.assembly else ())
        return list(dict.fromkeys((own, self._system.corlib, *filter(None, referenced))))

    def _in_namespace(
        self, namespace: str, name: str, arguments: Sequence[Type], modules: Sequence[Module]
    ) -> Type | Namespace | None:
        if found := self._top_level(namespace, name, arguments, modules):
            return found
        full = f"{namespace}.{name}" if namespace else name
        exists = not arguments and any(f"{each}.".startswith(f"{full}.") for each in _namespaces(modules))
        return Namespace(full) if exists else None

    def _top_level(
        self, namespace: str, name: str, arguments: Sequence[Type], modules: Sequence[Module]
    ) -> Type | None:
        for module in modules:
            found = self._system.find(module, namespace, _metadata_name(name, arguments))
            # The framework's internal types must not hide the user's, as its global `Locale` would.
            if found and (found[1].is_public or module is self._place.module or module.symbols):
                return self._system.named(*found, arguments)
        return None

    def _guess(self, name: str, arguments: Sequence[Type]) -> Type | None:
        """Stands in for usings, which MDBs do not record: the user's namespaces, the usual ones, then all."""
        own = self._place.module
        return (
            self._among(_namespaces([own]), name, arguments, [own])
            or self._among(_USUAL_USINGS, name, arguments)
            or self._among(_namespaces(self.near), name, arguments)
        )

    def _among(
        self, namespaces: Iterable[str], name: str, arguments: Sequence[Type], modules: Sequence[Module] = ()
    ) -> Type | None:
        found = {self._top_level(each, name, arguments, modules or self.near) for each in namespaces}
        types = sorted(filter(None, found), key=lambda each: each.name)
        if len(types) > 1:
            raise CompileError(f"{name} could be {types[0].name} or {types[1].name}: write its full name.")
        return types[0] if types else None


def _namespaces(modules: Iterable[Module]) -> set[str]:
    return {namespace for module in modules if module.assembly for namespace in module.assembly.namespaces}
