"""The variables of a frame and the statics of a type."""

from collections.abc import Sequence
from functools import partial

from mono_dap.csharp.data import constant_of
from mono_dap.csharp.place import Home, tuple_names
from mono_dap.csharp.spelling import identifier, type_name
from mono_dap.csharp.tuples import is_tuple
from mono_dap.debugger.display import Format
from mono_dap.debugger.inspector import Look
from mono_dap.debugger.members import Member, members_of
from mono_dap.debugger.reading import read_homes
from mono_dap.debugger.rows import Container, Item, attempt
from mono_dap.debugger.scopes import place_of
from mono_dap.engine.relations import return_type
from mono_dap.engine.types import Field, Method, Type
from mono_dap.engine.values import Value


class Locals(Container):
    async def members(self) -> Sequence[Item]:
        look, frame = self.look, self.look.frame
        named = place_of(frame.method, frame.il_offset).variables.values()
        read = iter(await read_homes(look.engine, frame, [n.home for n in named if isinstance(n.home, Home)]))
        items = [
            Item(
                n.name,
                next(read) if isinstance(n.home, Home) else n.home,
                n.name if n.name == "this" else identifier(n.name),
                n.tuple_names,
            )
            for n in named
        ]
        if exception := look.inspector.exceptions.get(frame.thread):
            items.insert(0, Item("$exception", exception, "$exception"))
        return items


class Statics(Container):
    """A type's static members. Without `getters`, only those that can be read."""

    def __init__(self, look: Look, format: Format, of: Type, *, getters: bool) -> None:
        super().__init__(look, format)
        self._members = [
            each for each in members_of(of, static=True) if getters or isinstance(each.source, Field)
        ]
        self.named = len(self._members)

    async def members(self) -> Sequence[Item]:
        look, items = self.look, []
        for member in self._members:
            source = member.source
            if isinstance(source, Method):
                value = await attempt(return_type(source), partial(look.call, None, source))
            else:
                value = constant_of(source) or await attempt(source.type, partial(self._read, source))
            items.append(member_item(member, value, f"{type_name(source.owner)}.{identifier(member.name)}"))
        return items

    async def _read(self, static: Field) -> Value:
        return (await self.look.engine.read_statics(self.look.frame, [static]))[0]


def member_item(member: Member, value: Value, path: str | None) -> Item:
    source = member.source
    name = f"{member.name} ({type_name(source.owner)})" if member.is_shadowed else member.name
    names = (
        tuple_names(source.definition.attributes)
        if isinstance(source, Field) and is_tuple(value.type)
        else ()
    )
    return Item(name, value, path, names, member.is_property)
