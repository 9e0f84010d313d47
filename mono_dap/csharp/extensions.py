"""Finds the extension methods that a place can see."""

from collections.abc import Iterable, Iterator
from functools import lru_cache
from pathlib import Path

from mono_dap.csharp.place import Place
from mono_dap.engine.modules import Module
from mono_dap.engine.relations import methods_named
from mono_dap.engine.types import Method, Type, TypeSystem
from mono_dap.symbols import Assembly, MethodDef, TypeDef

_EXTENSION = "System.Runtime.CompilerServices.ExtensionAttribute"


def enumerable(system: TypeSystem) -> Type | None:
    """System.Linq.Enumerable. We run its methods, so the file will do if the program has not loaded it."""
    module = system.module_named("System.Linq") or system.module_named("System.Core")
    found = system.find(module, "System.Linq", "Enumerable") or system.find(
        _unloaded_core(system.corlib), "System.Linq", "Enumerable"
    )
    return system.named(*found) if found else None


@lru_cache(maxsize=4)
def _unloaded_core(corlib: Module) -> Module | None:
    if corlib.path is None:
        return None
    folder = Path(corlib.path).parent
    paths = (*folder.glob("System.Core.dll"), *folder.parent.glob("gac/System.Core/4.*/System.Core.dll"))
    return Module("System.Core", str(paths[0]), lambda: Assembly.open(str(paths[0]))) if paths else None


def extension_methods(place: Place, name: str) -> Iterator[list[Method]]:
    """Sets of candidates, the nearest first. The last stands in for the usings that an MDB lacks."""
    system = place.owner.system
    own = _declared(
        system, [each for each in system.modules if each is place.module or each.has_symbols], name
    )
    namespace = place.owner.definition.full_name.partition("+")[0] if place.owner.definition else ""
    while namespace:
        namespace = namespace.rpartition(".")[0]
        yield [each for each in own if _namespace(each) == namespace]
    usings = {each.namespace for each in place.imports if not each.alias}
    linq = enumerable(system)
    standard = [each for each in methods_named(linq, name) if _extends(each.definition)] if linq else []
    yield list(dict.fromkeys([each for each in own if _namespace(each) in usings] + standard))
    everything = _declared(system, system.modules, name)
    yield [each for each in everything if _namespace(each) in usings]
    yield [each for each in everything if each in own or each.definition.is_public]


def _namespace(method: Method) -> str:
    return method.owner.name.rpartition(".")[0]


def _declared(system: TypeSystem, modules: Iterable[Module], name: str) -> list[Method]:
    return [
        method
        for module in modules
        for definition in _extending_classes(module)
        for method in methods_named(system.named(module, definition), name)
        if _extends(method.definition)
    ]


@lru_cache(maxsize=512)
def _extending_classes(module: Module) -> list[TypeDef]:
    return module.assembly.types_with_attribute(_EXTENSION) if module.assembly else []


def _extends(definition: MethodDef) -> bool:
    return any(each.name == _EXTENSION for each in definition.attributes)
