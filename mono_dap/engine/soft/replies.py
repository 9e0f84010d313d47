"""The layouts of the agent's larger replies."""

from msgspec import Struct

from mono_dap.engine.soft.wire import Features, RawValue, Reader


class ModuleInfo(Struct):
    path: str
    mvid: str

    @classmethod
    def read(cls, reader: Reader) -> ModuleInfo:
        _file_name, _scope_name, path, mvid = (reader.text() for _ in range(4))
        return cls(path, mvid.lower())


class TypeInfo(Struct):
    name: str
    full_name: str
    assembly: int
    base: int
    element: int
    token: int
    rank: int
    is_pointer: bool
    is_definition: bool
    """A generic type whose parameters are not bound."""
    arguments: list[int]

    @property
    def is_parameter(self) -> bool:
        # A class's token is in the TypeDef table. A type parameter's is absent, or in the GenericParam table.
        return not self.element and self.token >> 24 != 0x02

    @classmethod
    def read(cls, reader: Reader) -> TypeInfo:
        _namespace, name, full_name = (reader.text() for _ in range(3))
        assembly, _module, base, element, token = (reader.int32() for _ in range(5))
        rank, _attributes, flags = reader.byte(), reader.int32(), reader.byte()
        _nested, _generic_definition, arguments = reader.ids(), reader.int32(), reader.ids()
        return cls(
            name,
            full_name,
            assembly,
            base,
            element,
            token,
            rank,
            bool(flags & 2 and element),  # Later agents set it for a function pointer too.
            bool(flags & 32),
            arguments,
        )


class MethodInfo(Struct):
    token: int
    arguments: list[int]

    @classmethod
    def read(cls, reader: Reader) -> MethodInfo:
        _flags, _implementation_flags, token = (reader.int32() for _ in range(3))
        _generic_flags, _generic_definition = reader.byte(), reader.int32()
        return cls(token, reader.ids())


class LocalInfo(Struct):
    name: str
    start: int
    """The IL offset at which its scope starts."""


def read_locals(reader: Reader, features: Features) -> list[LocalInfo]:
    if features.local_scopes:
        reader.rows(">ii")
    names = [reader.text() for _ in reader.ids()]
    scopes = [(reader.int32(), reader.int32()) for _ in names]
    return [LocalInfo(name, start) for name, (start, _end) in zip(names, scopes, strict=True)]


def read_fields(reader: Reader) -> list[tuple[int, bool]]:
    """The id of each of a type's own fields, in metadata order, and whether it is static."""
    rows = [(reader.int32(), reader.text(), reader.int32(), reader.int32()) for _ in range(reader.int32())]
    return [(field, bool(attributes & 0x10)) for field, _name, _type, attributes in rows]


class CallOutcome(Struct):
    threw: bool
    values: list[RawValue]
    """The exception; or the result, then `this` and the arguments if they were asked for."""

    @classmethod
    def read(cls, reader: Reader, features: Features) -> CallOutcome:
        flags = reader.byte()
        values = reader.values(1 + bool(flags & 2), features)
        return cls(not flags, values + reader.values(reader.int32() if flags & 4 else 0, features))


class RawFrame(Struct):
    id: int
    method: int
    il_offset: int
    flags: int

    @property
    def is_native_transition(self) -> bool:
        return bool(self.flags & 2)


def read_frames(reader: Reader) -> list[RawFrame]:
    return [RawFrame(*row) for row in reader.rows(">iiiB")]
