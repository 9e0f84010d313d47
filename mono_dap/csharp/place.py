"""What an expression can see from the point where it is evaluated."""

from functools import lru_cache

from msgspec import Struct

from mono_dap.engine.interface import Slot, SlotKind
from mono_dap.engine.modules import Module
from mono_dap.engine.types import Field, Method, Type
from mono_dap.engine.values import Value
from mono_dap.symbols import Attribute, ElementType, Import

_LDARGA, _LDLOCA = (b"\x0f", b"\xfe\x0a"), (b"\x12", b"\xfe\x0d")
"""The short and the long form."""


class Home(Struct, frozen=True):
    """Where a variable lives: in a slot of the frame, or at the end of a path of fields from one."""

    slot: Slot
    path: tuple[Field, ...] = ()

    def then(self, field: Field) -> Home:
        return Home(self.slot, (*self.path, field))


class Named(Struct, frozen=True):
    """`this`, an argument, a local or a constant, with its declared type. A constant's home is its value."""

    name: str
    type: Type
    home: Home | Value
    tuple_names: tuple[str | None, ...] = ()


class Place(Struct, frozen=True, eq=False):
    module: Module
    owner: Type
    """The user's type in which the code was written."""
    variables: dict[str, Named]
    """In the order in which they are shown."""
    type_parameters: dict[str, Type]
    imports: tuple[Import, ...]


def tuple_names(attributes: tuple[Attribute, ...]) -> tuple[str | None, ...]:
    name = "System.Runtime.CompilerServices.TupleElementNamesAttribute"
    return next((tuple(each.arguments[0]) for each in attributes if each.name == name), ())


@lru_cache(maxsize=1024)
def is_private(method: Method, home: Home) -> bool:
    """Whether no other method can change a variable: it is in the frame, and its address is never taken."""
    slot, definition = home.slot, method.definition
    if home.path or definition.body is None:
        return False
    of = slot.type_in(method)
    if slot.kind is SlotKind.THIS:
        return not of.is_value_type
    if slot.kind is SlotKind.LOCAL:
        (short, long), number = _LDLOCA, slot.index
    else:
        (short, long), number = _LDARGA, slot.index + (not definition.is_static)
    # Bytes that only look like the instruction cost no more than a second read.
    index, il = number.to_bytes(2, "little"), definition.body.il
    return of.code != ElementType.BYREF and short + index[:1] not in il and long + index not in il


def real_field(real: Type, field: Field) -> Field | None:
    """In shared generic code an object may know type arguments of its field that the frame does not."""
    return next((each for each in real.instance_fields if each.definition is field.definition), None)
