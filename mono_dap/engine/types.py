"""The debuggee's types, built from our own reading of its metadata.

An engine only says which definition and which type arguments a runtime type has. Everything else
(bases, members, signatures) follows from metadata, with no round trip and alike for every engine.
Types are interned by their `TypeSystem`, so `is` compares them.
"""

from collections.abc import Iterator, Sequence
from functools import cached_property

from mono_dap.engine.errors import DebugError
from mono_dap.engine.modules import Module
from mono_dap.symbols import (
    ArraySig,
    ByRefSig,
    ElementType,
    FieldDef,
    GenericSig,
    MethodDef,
    MethodSymbols,
    NamedSig,
    PointerSig,
    PrimitiveSig,
    TypeDef,
    TypeParameterSig,
    TypeSig,
)
from mono_dap.symbols.signatures import PRIMITIVE_NAMES

_PRIMITIVE_CODES = {f"System.{name}": code for code, name in PRIMITIVE_NAMES.items()}
_CORLIB_NAMES = ("mscorlib", "System.Private.CoreLib")
_MAX_FORWARDS = 8


class Type:
    """A type with its arguments filled in.

    `code` says which kind: a primitive's own code, STRING, OBJECT, CLASS, VALUETYPE (enums too),
    SZARRAY, ARRAY, PTR, BYREF, or VAR for a type whose definition we cannot read: an unbound type
    parameter, an emitted type, or one whose assembly is not loaded yet.
    """

    def __init__(
        self,
        system: TypeSystem,
        code: ElementType,
        name: str,
        *,
        module: Module | None = None,
        definition: TypeDef | None = None,
        arguments: tuple[Type, ...] = (),
        element: Type | None = None,
        rank: int = 0,
    ) -> None:
        self.system = system
        self.code = code
        self.name = name
        """The definition's reflection name, such as System.Collections.Generic.List`1."""
        self.module = module
        self.definition = definition
        self.arguments = arguments
        self.element = element
        self.rank = rank
        parts = (*arguments, element) if element else arguments
        self.is_closed: bool = code != ElementType.VAR and all(part.is_closed for part in parts)
        """Whether this type and all that it is made from are known."""

    @cached_property
    def base(self) -> Type | None:
        if self.rank:
            return self.system.core("System", "Array")
        if self.definition is None or self.definition.base is None:
            return None
        return self.resolve(self.definition.base)

    def lineage(self) -> Iterator[Type]:
        """This type, then its bases."""
        current: Type | None = self
        while current is not None:
            yield current
            current = current.base

    @property
    def is_value_type(self) -> bool:
        return self.code not in _NOT_VALUE_TYPES

    @cached_property
    def is_enum(self) -> bool:
        return (
            self.code == ElementType.VALUETYPE and self.base is not None and self.base.name == "System.Enum"
        )

    @cached_property
    def fields(self) -> tuple[Field, ...]:
        """The fields that this type itself declares, static ones too, in metadata order."""
        return tuple(Field(self, field) for field in self.definition.fields) if self.definition else ()

    @cached_property
    def instance_fields(self) -> tuple[Field, ...]:
        """Every field of an instance, those of the bases first."""
        inherited = self.base.instance_fields if self.base else ()
        return inherited + tuple(field for field in self.fields if not field.definition.is_static)

    def resolve(self, signature: TypeSig, method_arguments: tuple[Type, ...] = ()) -> Type:
        """The type that a signature inside this type's definition stands for."""
        assert self.module is not None
        return self.system.resolve(signature, self.module, self.arguments, method_arguments)

    def __repr__(self) -> str:
        return f"<Type {self.name}{list(self.arguments) or ''}>"


_NOT_VALUE_TYPES = frozenset(
    ElementType[name] for name in ("STRING", "OBJECT", "CLASS", "SZARRAY", "ARRAY", "PTR", "BYREF", "VAR")
)


class Field:
    __slots__ = ("_type", "definition", "name", "owner")

    def __init__(self, owner: Type, definition: FieldDef) -> None:
        self.owner = owner
        self.definition = definition
        self.name = definition.name
        self._type: Type | None = None

    @property
    def type(self) -> Type:
        # A type that is unknown now may be known once its assembly has loaded.
        if self._type is None or not self._type.is_closed:
            self._type = self.owner.resolve(self.definition.type)
        return self._type


class Method:
    """A method of a type, with the method's own type arguments where they are known."""

    def __init__(self, owner: Type, definition: MethodDef, arguments: tuple[Type, ...]) -> None:
        assert owner.module is not None
        self.owner = owner
        self.module: Module = owner.module
        self.definition = definition
        self.token = definition.token
        self.arguments = arguments
        self._variable_types: dict[int, Type] = {}
        """Those that are known for good: locals by slot, and parameters by the complement of their index."""

    @cached_property
    def symbols(self) -> MethodSymbols | None:
        return self.module.method_symbols(self.token)

    def resolve(self, signature: TypeSig) -> Type:
        return self.owner.resolve(signature, self.arguments)

    def parameter_type(self, index: int) -> Type:
        return self._variable_types.get(~index) or self._note(~index, self.definition.parameters[index].type)

    def local_type(self, slot: int) -> Type:
        body = self.definition.body
        if body is None or not 0 <= slot < len(body.local_types):
            raise DebugError(f"The symbols of {self.definition.name} name a local that it does not have.")
        return self._variable_types.get(slot) or self._note(slot, body.local_types[slot])

    def _note(self, variable: int, signature: TypeSig) -> Type:
        if (found := self.resolve(signature)).is_closed:
            self._variable_types[variable] = found
        return found

    def __repr__(self) -> str:
        return f"<Method {self.owner.name}.{self.definition.name}>"


class TypeSystem:
    """The loaded modules, and the one instance of each type and method made from them."""

    def __init__(self) -> None:
        self.modules: list[Module] = []
        self._by_name: dict[str, Module] = {}
        self._types: dict[tuple[object, ...], Type] = {}
        self._methods: dict[tuple[object, ...], Method] = {}
        self._primitives: dict[ElementType, Type] = {}

    def add(self, module: Module) -> None:
        self.modules.append(module)
        self._by_name.setdefault(module.name.lower(), module)

    def remove(self, module: Module) -> None:
        self.modules.remove(module)
        self._by_name = {loaded.name.lower(): loaded for loaded in reversed(self.modules)}

    def module_named(self, name: str) -> Module | None:
        return self._by_name.get(name.lower())

    @property
    def corlib(self) -> Module:
        for name in _CORLIB_NAMES:
            if module := self.module_named(name):
                return module
        raise DebugError("The runtime has not loaded its core library yet.")

    def core(self, namespace: str, name: str) -> Type:
        """A non-generic type of the core library."""
        return self._lookup(NamedSig(None, namespace, (name,), False), self.corlib, ())

    def primitive(self, code: ElementType) -> Type:
        if (found := self._primitives.get(code)) is None:
            found = self._primitives[code] = self.core("System", PRIMITIVE_NAMES[code])
        return found

    def named(self, module: Module, definition: TypeDef, arguments: Sequence[Type] = ()) -> Type:
        """A class or struct. Without its arguments, a generic one gets its unbound parameters."""
        arguments = tuple(arguments) or tuple(map(self.unknown, definition.generic_parameters))
        key = (module, definition.token, arguments)
        if (found := self._types.get(key)) is None:
            code = self._code_of(module, definition)
            found = self._types[key] = Type(
                self, code, definition.full_name, module=module, definition=definition, arguments=arguments
            )
        return found

    def array(self, element: Type, rank: int = 0) -> Type:
        """An array. Rank 0 is a vector: one dimension that starts at zero."""
        if rank == 0:
            return self._derived(ElementType.SZARRAY, element, "[]", 1)
        return self._derived(ElementType.ARRAY, element, f"[{',' * (rank - 1) or '*'}]", rank)

    def pointer(self, element: Type) -> Type:
        return self._derived(ElementType.PTR, element, "*")

    def reference(self, element: Type) -> Type:
        return self._derived(ElementType.BYREF, element, "&")

    def unknown(self, name: str) -> Type:
        if (found := self._types.get((name,))) is None:
            found = self._types[name,] = Type(self, ElementType.VAR, name)
        return found

    def method(self, owner: Type, definition: MethodDef, arguments: Sequence[Type] = ()) -> Method:
        arguments = tuple(arguments) or tuple(map(self.unknown, definition.generic_parameters))
        key = (owner, definition.token, arguments)
        if (found := self._methods.get(key)) is None:
            found = self._methods[key] = Method(owner, definition, arguments)
        return found

    def resolve(
        self,
        signature: TypeSig,
        module: Module,
        type_arguments: tuple[Type, ...] = (),
        method_arguments: tuple[Type, ...] = (),
    ) -> Type:
        """The type that a signature in `module` stands for."""
        if isinstance(signature, PrimitiveSig):
            return self.primitive(signature.code)
        context = (module, type_arguments, method_arguments)
        match signature:
            case NamedSig():
                return self._lookup(signature, module, ())
            case GenericSig():
                arguments = [self.resolve(argument, *context) for argument in signature.arguments]
                return self._lookup(signature.definition, module, arguments)
            case TypeParameterSig():
                bound = method_arguments if signature.of_method else type_arguments
                return bound[signature.index] if signature.index < len(bound) else self.unknown("?")
            case ArraySig():
                return self.array(self.resolve(signature.element, *context), signature.rank)
            case PointerSig():
                return self.pointer(self.resolve(signature.element, *context))
            case ByRefSig():
                return self.reference(self.resolve(signature.element, *context))
        return self.primitive(ElementType.I)

    def find(self, module: Module | None, namespace: str, name: str) -> tuple[Module, TypeDef] | None:
        """A top-level type's definition, following forwarders through the loaded modules."""
        for _ in range(_MAX_FORWARDS):
            found = module.assembly.find_type(namespace, name) if module and module.assembly else None
            if module is None or found is None:
                break
            if not isinstance(found, str):
                return module, found
            module = self.module_named(found)
        return None

    def _lookup(self, signature: NamedSig, module: Module, arguments: Sequence[Type]) -> Type:
        outermost, *inner = signature.path
        home = module if signature.scope is None else self.module_named(signature.scope)
        # The runtime resolves a facade's types without always loading the facade itself.
        found = self.find(home or self.corlib, signature.namespace, outermost)
        if found is not None and (definition := found[1].descendant(inner)) is not None:
            return self.named(found[0], definition, arguments)
        return self.unknown(".".join(filter(None, (signature.namespace, "+".join(signature.path)))))

    def _derived(self, code: ElementType, element: Type, suffix: str, rank: int = 0) -> Type:
        if (found := self._types.get((element, suffix))) is None:
            found = Type(self, code, element.name + suffix, element=element, rank=rank)
            self._types[element, suffix] = found
        return found

    @staticmethod
    def _code_of(module: Module, definition: TypeDef) -> ElementType:
        if module.name in _CORLIB_NAMES and (code := _PRIMITIVE_CODES.get(definition.full_name)):
            return code
        base = definition.base
        if (
            isinstance(base, NamedSig)
            and base.namespace == "System"
            and base.path in (("ValueType",), ("Enum",))
            and definition.full_name != "System.Enum"
        ):
            return ElementType.VALUETYPE
        return ElementType.CLASS
