"""How the debuggee's types relate: members by name, interfaces, assignability and overriding."""

from collections.abc import Iterator
from functools import lru_cache

from mono_dap.engine.types import Field, Method, Type
from mono_dap.symbols import ElementType, PropertyDef
from mono_dap.symbols.schema import TYPE_OR_METHOD_DEF

_COVARIANT, _CONTRAVARIANT = 1, 2
_SEALED = 0x100
_VECTOR_INTERFACES = ("IList`1", "IReadOnlyList`1")


def generic(beside: Type, namespace: str, name: str, *arguments: Type) -> Type:
    """A generic type of the core library."""
    unbound = beside.system.core(namespace, name)
    if unbound.module is None or unbound.definition is None:
        return unbound
    return beside.system.named(unbound.module, unbound.definition, arguments)


def is_nullable(of: Type) -> bool:
    return of.name == "System.Nullable`1"


def non_nullable(of: Type) -> Type:
    return of.arguments[0] if is_nullable(of) else of


def nullable(of: Type) -> Type:
    """The type that holds these values and null."""
    return generic(of, "System", "Nullable`1", of) if of.is_value_type and not is_nullable(of) else of


def dereferenced(of: Type) -> Type:
    return of.element if of.code == ElementType.BYREF and of.element else of


def underlying(of: Type) -> Type:
    """An enum's integer type. Any other type is its own."""
    return of.instance_fields[0].type if of.is_enum else of


def is_interface(of: Type) -> bool:
    return of.definition is not None and of.definition.is_interface


def is_sealed(of: Type) -> bool:
    return of.definition is None or bool(of.definition.flags & _SEALED)


def field_named(of: Type, *names: str) -> Field | None:
    """A field that the type itself declares."""
    return next((field for field in of.fields if field.name in names), None)


def methods_named(of: Type, name: str) -> list[Method]:
    """The methods that the type itself declares."""
    declared = of.definition.methods if of.definition else ()
    return [of.system.method(of, method) for method in declared if method.name == name]


def method_taking(of: Type, name: str, *parameters: Type) -> Method | None:
    return next((each for each in methods_named(of, name) if parameter_types(each) == parameters), None)


def properties(of: Type) -> tuple[PropertyDef, ...]:
    return of.definition.properties if of.definition else ()


def parameter_types(method: Method) -> tuple[Type, ...]:
    return tuple(method.resolve(parameter.type) for parameter in method.definition.parameters)


def return_type(method: Method) -> Type:
    return dereferenced(method.resolve(method.definition.return_type))


def supertypes(of: Type) -> Iterator[Type]:
    """The type, its bases, then all its interfaces."""
    seen = list(of.lineage())
    yield from seen
    for each in seen:
        for interface in _declared_interfaces(each):
            if interface not in seen:
                seen.append(interface)
                yield interface


def _declared_interfaces(of: Type) -> list[Type]:
    if of.code == ElementType.SZARRAY and of.element:
        return [generic(of, "System.Collections.Generic", name, of.element) for name in _VECTOR_INTERFACES]
    return [of.resolve(signature) for signature in of.definition.interfaces] if of.definition else []


def is_assignable(source: Type, target: Type) -> bool:
    """Whether an object of one type, boxed if it is a value, is also one of another."""
    if source is target:
        return True
    if target.code == ElementType.OBJECT:
        return source.code not in (ElementType.PTR, ElementType.VOID)
    if source.rank and source.element:
        if target.rank and target.element:
            same_shape = (source.code, source.rank) == (target.code, target.rank)
            return same_shape and _keeps_reference(source.element, target.element)
        if len(target.arguments) == 1 and _keeps_reference(source.element, target.arguments[0]):
            source = (
                source.system.array(target.arguments[0]) if source.code == ElementType.SZARRAY else source
            )
    candidates = supertypes(source) if is_interface(target) else source.lineage()
    return any(each is target or _varies_to(each, target) for each in candidates)


def _keeps_reference(source: Type, target: Type) -> bool:
    return source is target or (not source.is_value_type and is_assignable(source, target))


def _varies_to(source: Type, target: Type) -> bool:
    if source.definition is not target.definition or not source.arguments:
        return False
    return all(
        ours is theirs
        or (variance == _COVARIANT and _keeps_reference(ours, theirs))
        or (variance == _CONTRAVARIANT and _keeps_reference(theirs, ours))
        for ours, theirs, variance in zip(source.arguments, target.arguments, _variances(source), strict=True)
    )


def _variances(of: Type) -> list[int]:
    assert of.definition is not None
    table = of.definition.assembly.metadata["GenericParam"]
    rows = table.rows_with("Owner", TYPE_OR_METHOD_DEF.encode("TypeDef", of.definition.token & 0xFFFFFF))
    return [table.cell(row, "Flags") & (_COVARIANT | _CONTRAVARIANT) for row in rows]


@lru_cache(maxsize=1024)
def implementation(method: Method, actual: Type) -> Method | None:
    """The method that a virtual call runs on an object of a type, if names and signatures tell."""
    if not method.definition.is_virtual:
        return method
    if method.arguments:
        return None
    if is_interface(method.owner):
        declared = _interface_method(method, actual)
        return declared and implementation(declared, actual)
    lineage = list(actual.lineage())
    if method.owner not in lineage:
        return None
    found = method
    for each in reversed(lineage[: lineage.index(method.owner)]):
        other = method_taking(each, method.definition.name, *parameter_types(method))
        if other and other.definition.is_virtual:
            if other.definition.is_new_slot:
                break
            found = other
    return None if found.definition.is_abstract else found


def _interface_method(method: Method, actual: Type) -> Method | None:
    name, parameters = method.definition.name, parameter_types(method)
    stem = method.owner.name.partition("`")[0].replace("+", ".")
    is_listed = False
    for each in actual.lineage():
        is_listed = is_listed or method.owner in _declared_interfaces(each)
        if not is_listed or each.definition is None:
            continue
        explicit = (other.name for other in each.definition.methods if other.name.endswith(f".{name}"))
        if any(stem in other for other in explicit):
            return None
        found = method_taking(each, name, *parameters)
        if found and found.definition.is_virtual and found.definition.is_public:
            return found
    return None
