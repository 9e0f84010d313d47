"""From the runtime's classes to our types, and back to the class that knows a type's layout."""

from collections.abc import Iterator
from contextlib import suppress

from mono_dap.engine.native.runtime import layout
from mono_dap.engine.native.runtime.bodies import RuntimeMethod
from mono_dap.engine.native.runtime.images import Images
from mono_dap.engine.native.runtime.layout import Class, ConcurrentTable, Generic, Image, VTable
from mono_dap.engine.native.runtime.memory import BadMemory, Memory
from mono_dap.engine.types import Field, Method, Type, TypeSystem
from mono_dap.symbols import ElementType

_MAX_NESTING = 32
_MAX_ARGUMENTS = 256
_SHARED_SUFFIX = "_REF"
_REFERENCE_CODES = frozenset(ElementType[name] for name in ("STRING", "OBJECT", "CLASS", "SZARRAY", "ARRAY"))


class Classes:
    def __init__(self, memory: Memory, types: TypeSystem, images: Images) -> None:
        self._memory = memory
        self._system = types
        self._images = images
        self._types: dict[int, Type] = {}
        self._layouts: dict[Type, int] = {}
        self._shared: set[Type] = set()
        self.generics: dict[int, dict[int, list[int]]] | None = None
        """One who asks for thousands of layouts sets this, and each image's instances are then read once."""

    def forget(self) -> None:
        """An image has gone, and its classes with it."""
        self._types.clear()
        self._layouts.clear()

    def is_reference(self, type: Type) -> bool:
        """Also true of a type parameter of shared code, which stands for any reference type."""
        return type.code in _REFERENCE_CODES or type in self._shared

    def type_of(self, klass: int, depth: int = 0) -> Type:
        if (found := self._types.get(klass)) is None:
            found = self._types[klass] = self._decode(klass + Class.TYPE, depth)
        return found

    def method_of(self, method: RuntimeMethod, context: int | None = None) -> Method | None:
        """None without metadata. In shared code, `context` is the frame's generic context, if it is known."""
        if not method.klass:
            return self._method_by_token(method)
        owner = self.type_of(method.klass)
        if owner.module is None or owner.module.assembly is None:
            return None
        definition = owner.module.assembly.method(method.token)
        arguments: list[Type] = []
        if method.is_generic:
            place = method.address + layout.Method.CONTEXT + Generic.CONTEXT_METHOD_ARGUMENTS
            arguments = self._arguments(self._memory.pointer(place))
        if context:
            with suppress(BadMemory):
                owner, arguments = self._instantiate(method, owner, arguments, context)
        return self._system.method(owner, definition, arguments)

    def layout_of(self, type: Type) -> int | None:
        """A class laid out like a struct. Shared code may never have made the exact instantiation."""
        if type not in self._layouts:
            shape = self._shape(type)
            for klass in self._instances(type):
                is_laid_out = self._memory.pointer(klass + Class.FIELDS) or not type.fields
                if is_laid_out and self._shape(self.type_of(klass)) == shape:
                    self._layouts[type] = klass
                    break
        return self._layouts.get(type)

    def class_of(self, type: Type) -> int | None:
        """The class of exactly this type, if the runtime has made it."""
        exact = (klass for klass in self._instances(type) if self.type_of(klass) is type)
        return next(exact, None) if type.is_closed else None

    def declaring(self, klass: int, type: Type) -> int:
        """The class, among `klass` and its bases, that has the definition of `type`."""
        for base in self._memory.chain(klass, Class.PARENT):
            if self.type_of(base).definition is type.definition:
                return base
        raise BadMemory(klass)

    def field(self, klass: int, field: Field) -> tuple[int, int]:
        """The address of the runtime's record of a field that `klass` declares, and the field's offset."""
        record = layout.Field.RECORD
        address = self._memory.pointer(klass + Class.FIELDS) + record.size * field.owner.fields.index(field)
        _, parent, offset = record.unpack(self._memory.read(address, record.size))
        if parent != klass:
            raise BadMemory(address)
        return address, offset

    def statics(self, klass: int, domain: int) -> int | None:
        """Where a class has its static fields, once the domain has used it."""
        memory = self._memory
        info = memory.pointer(klass + Class.RUNTIME_INFO)
        index = memory.int32(domain + layout.Domain.ID)
        if not info or index > memory.unsigned(info, 2):
            return None
        vtable = memory.pointer(info + Class.RUNTIME_INFO_VTABLES + 8 * index)
        if not vtable:
            return None
        return memory.pointer(vtable + VTable.SLOTS + 8 * memory.int32(klass + Class.VTABLE_SIZE))

    def _method_by_token(self, method: RuntimeMethod) -> Method | None:
        module = self._images.modules.get(method.image)
        if module is None or module.assembly is None:
            return None
        definition = module.assembly.method(method.token)
        return self._system.method(self._system.named(module, definition.declaring_type), definition)

    def _instantiate(
        self, method: RuntimeMethod, owner: Type, arguments: list[Type], context: int
    ) -> tuple[Type, list[Type]]:
        memory = self._memory
        if arguments:
            vtable = memory.pointer(context + Generic.METHOD_CONTEXT_VTABLE)
            exact = self._arguments(memory.pointer(context + Generic.METHOD_CONTEXT_ARGUMENTS))
            if len(exact) != len(arguments):
                raise BadMemory(context)
            arguments = exact
        elif method.is_static or owner.is_value_type:
            vtable = context
        else:
            vtable = memory.pointer(context)
            if vtable & layout.Object.FORWARDED:
                vtable = memory.pointer(vtable & ~layout.Object.TAG_MASK)
            vtable &= ~layout.Object.TAG_MASK
        return self.type_of(self.declaring(memory.pointer(vtable + VTable.CLASS), owner)), arguments

    def _decode(self, address: int, depth: int) -> Type:
        if depth > _MAX_NESTING:
            raise BadMemory(address)
        memory, system, depth = self._memory, self._system, depth + 1
        data, code = layout.Type.RECORD.unpack(memory.read(address, layout.Type.RECORD.size))
        match code:
            case ElementType.CLASS | ElementType.VALUETYPE:
                return self._named(data, [])
            case ElementType.GENERICINST:
                arguments = self._arguments(memory.pointer(data + Generic.CLASS_ARGUMENTS), depth)
                return self._named(memory.pointer(data + Generic.CLASS_DEFINITION), arguments)
            case ElementType.SZARRAY:
                return system.array(self.type_of(data, depth))
            case ElementType.ARRAY:
                element = self.type_of(memory.pointer(data + layout.ArrayType.ELEMENT_CLASS), depth)
                return system.array(element, memory.unsigned(data + layout.ArrayType.RANK, 1))
            case ElementType.PTR:
                return system.pointer(self._decode(data, depth))
            case ElementType.FNPTR:
                return system.primitive(ElementType.I)
            case ElementType.VAR | ElementType.MVAR:
                return self._parameter(data, depth)
        try:
            return system.primitive(ElementType(code))
        except KeyError, ValueError:
            raise BadMemory(address) from None

    def _named(self, klass: int, arguments: list[Type]) -> Type:
        memory = self._memory
        module = self._images.modules.get(memory.pointer(klass + Class.IMAGE))
        if module is None or module.assembly is None:
            return self._system.unknown(memory.text(memory.pointer(klass + Class.NAME)))
        definition = module.assembly.type(memory.unsigned(klass + Class.TOKEN, 4))
        return self._system.named(module, definition, arguments)

    def _parameter(self, parameter: int, depth: int) -> Type:
        constraint = self._memory.pointer(parameter + Generic.PARAMETER_CONSTRAINT)
        if not constraint or self._decode(constraint, depth).code != ElementType.OBJECT:
            return self._system.unknown("?")
        name = self._memory.text(self._memory.pointer(parameter + Generic.PARAMETER_NAME))
        type = self._system.unknown(name.removesuffix(_SHARED_SUFFIX))
        self._shared.add(type)
        return type

    def _arguments(self, instance: int, depth: int = 0) -> list[Type]:
        if not instance:
            return []
        count = self._memory.int32(instance + Generic.ARGUMENT_COUNT) & Generic.ARGUMENT_COUNT_MASK
        if count > _MAX_ARGUMENTS:
            raise BadMemory(instance)
        return [
            self._decode(type, depth) for type in self._memory.pointers(instance + Generic.ARGUMENTS, count)
        ]

    def _shape(self, type: Type) -> object:
        """What decides a layout: all references are alike."""
        if self.is_reference(type):
            return None
        return (type.definition, *map(self._shape, type.arguments)) if type.arguments else type

    def _instances(self, type: Type) -> Iterator[int]:
        """The classes that the runtime has made from a type's definition."""
        memory = self._memory
        image = self._images.addresses.get(type.module) if type.module else None
        if image is None or type.definition is None:
            return
        token = type.definition.token
        bucket = token % max(memory.int32(image + Image.CLASS_BUCKET_COUNT), 1)
        first = memory.pointer(memory.pointer(image + Image.CLASS_BUCKETS) + 8 * bucket)
        for klass in memory.chain(first, Class.NEXT_IN_CACHE):
            if memory.unsigned(klass + Class.TOKEN, 4) == token:
                yield from self._generic_instances(image, klass) if type.arguments else (klass,)

    def _generic_instances(self, image: int, definition: int) -> Iterator[int]:
        generics = {} if self.generics is None else self.generics
        if image not in generics:
            generics[image] = self._read_generics(image)
        places = (generic + Generic.CLASS_INSTANCE for generic in generics[image].get(definition, ()))
        return filter(None, map(self._memory.pointer, places))

    def _read_generics(self, image: int) -> dict[int, list[int]]:
        memory = self._memory
        found: dict[int, list[int]] = {}
        for node in memory.chain(memory.pointer(image + Image.SETS), layout.List.NEXT):
            table = memory.pointer(memory.pointer(memory.pointer(node) + Image.SET_GENERIC_CLASSES))
            size = memory.int32(table + ConcurrentTable.SIZE)
            for generic in memory.pointers(memory.pointer(table + ConcurrentTable.PAIRS), 2 * size)[::2]:
                if generic in (0, ConcurrentTable.TOMBSTONE):
                    continue
                found.setdefault(memory.pointer(generic + Generic.CLASS_DEFINITION), []).append(generic)
        return found
