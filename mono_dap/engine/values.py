"""Values read from the debuggee. A value's `type` is its real one, and a boxed value comes unboxed.

A reference is good only until the process next runs.
"""

from msgspec import Struct

from mono_dap.engine.types import Type

STRING_PREFIX = 1024
"""How many UTF-16 units of a string come with its value."""


class Primitive(Struct, frozen=True):
    """A bool or a number. A char, an enum, a native integer and a pointer are held as their int."""

    type: Type
    value: bool | int | float


class Null(Struct, frozen=True):
    type: Type
    """The declared type, since a null has none of its own."""


class Composite(Struct, frozen=True):
    """A struct, read whole."""

    type: Type
    fields: tuple[Value, ...]
    """In the order of `type.instance_fields`."""


class Object(Struct, frozen=True):
    """A reference to an object. Two references to one object have the same handle."""

    type: Type
    handle: int
    type_handle: int
    """The engine's own name for the object's class."""


class String(Object, frozen=True):
    length: int
    prefix: str
    """The first `STRING_PREFIX` units, one Python character for each: surrogate pairs are not joined.

    A string made on our side has handle 0 and is here whole. An engine creates it when it is passed.
    """


class Array(Object, frozen=True):
    lengths: tuple[int, ...]
    lower_bounds: tuple[int, ...]

    @property
    def count(self) -> int:
        count = 1
        for length in self.lengths:
            count *= length
        return count


class Unavailable(Struct, frozen=True):
    """A value that exists but cannot be read here."""

    type: Type
    reason: str


Value = Primitive | Null | Composite | Object | Unavailable


def units_to_text(units: bytes, byte_order: str) -> str:
    """UTF-16 ("le" or "be") as one Python character per unit, so that indexes and lengths are .NET's."""
    text = units.decode(f"utf-16-{byte_order}", "surrogatepass")
    return text if 2 * len(text) == len(units) else split_pairs(text)


def split_pairs(text: str) -> str:
    """Spells each character beyond the basic plane as its two surrogates."""
    return "".join(map(chr, memoryview(text.encode("utf-16", "surrogatepass"))[2:].cast("H")))
