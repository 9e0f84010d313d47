"""What a symbol file says, as plain data. IL ranges include their start and exclude their end."""

from typing import Literal

from msgspec import Struct

from mono_dap.symbols.signatures import TypeSig


class Document(Struct, frozen=True):
    """A source file as the compiler spelled it. `checksum_algorithm` is a hashlib name."""

    path: str
    checksum_algorithm: str | None
    checksum: bytes


class SequencePoint(Struct, frozen=True):
    """The source span of the IL from `il_offset` on, counted from 1.

    The span of a hidden point means nothing. mcs records no ends, so there a span ends where it starts.
    """

    il_offset: int
    document: Document
    line: int
    column: int
    end_line: int
    end_column: int
    hidden: bool


class Location(Struct, frozen=True):
    """A place in IL that a source position stands for."""

    token: int
    il_offset: int
    point: SequencePoint


class Local(Struct, frozen=True):
    """A named local slot. `tuple_names` has one entry for each element of the tuples in its type.

    A slot that holds a closure is not `hidden`: Roslyn calls it `CS$<>8__locals0` and mcs `$locvar0`.
    """

    name: str
    slot: int
    hidden: bool = False
    tuple_names: tuple[str | None, ...] = ()


class Constant(Struct, frozen=True):
    """A local constant. An enum's value is an int, a char's a str, a DateTime's its ticks."""

    name: str
    type: TypeSig
    value: object
    tuple_names: tuple[str | None, ...] = ()


class Import(Struct, frozen=True):
    """A `using` or `extern alias`: a namespace, type or assembly, perhaps under an alias."""

    kind: Literal["namespace", "type", "assembly", "xml"]
    alias: str | None = None
    namespace: str | None = None
    type: TypeSig | None = None
    assembly: str | None = None


class Scope(Struct, frozen=True):
    """A lexical block. `imports` holds all that are in force there, innermost first."""

    start: int
    end: int
    locals: tuple[Local, ...]
    constants: tuple[Constant, ...] = ()
    imports: tuple[Import, ...] = ()


class HoistedScope(Struct, frozen=True):
    """Where a local that became a state machine's field is in scope."""

    start: int
    end: int


class Await(Struct, frozen=True):
    """Where an async method gives up its thread, and where it carries on."""

    yield_offset: int
    resume_offset: int
    resume_token: int


class ScopeVariable(Struct, frozen=True):
    """The local slot that holds an anonymous scope's object; a negative slot means `this`."""

    scope: int
    slot: int


class CapturedVariable(Struct, frozen=True):
    """A source variable that lives in the field `field_name` of a closure."""

    name: str
    field_name: str
    kind: Literal["local", "parameter", "this"]


class CapturedScope(Struct, frozen=True):
    """An outer anonymous scope that a closure reaches through the field `field_name`."""

    scope: int
    field_name: str


class AnonymousScope(Struct, frozen=True):
    """What one closure class of an MDB captures."""

    id: int
    variables: tuple[CapturedVariable, ...]
    scopes: tuple[CapturedScope, ...]
