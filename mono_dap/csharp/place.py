"""What an expression can see from the point where it is evaluated."""

from msgspec import Struct

from mono_dap.engine.interface import Slot
from mono_dap.engine.modules import Module
from mono_dap.engine.types import Field, Type
from mono_dap.engine.values import Value
from mono_dap.symbols import Attribute, Import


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


def real_field(real: Type, field: Field) -> Field | None:
    """In shared generic code an object may know type arguments of its field that the frame does not."""
    return next((each for each in real.instance_fields if each.definition is field.definition), None)
