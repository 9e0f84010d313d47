"""Values as rows, and what opens under each."""

import re
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property, lru_cache, partial

from msgspec import structs

from mono_dap.csharp.data import Made, integer, unwrapped
from mono_dap.csharp.spelling import identifier, quoted, type_name
from mono_dap.csharp.tuples import REST, is_tuple, tuple_items
from mono_dap.debugger.display import Format, display, is_scalar
from mono_dap.debugger.inspector import Look
from mono_dap.debugger.members import attribute_of, members_of, proxy_constructor
from mono_dap.debugger.reading import field
from mono_dap.debugger.rows import Container, Item, Row, attempt, group, then
from mono_dap.debugger.summaries import Summarizer
from mono_dap.debugger.variables import Statics, member_item
from mono_dap.engine.collections import Contents, collection_base, contents_of
from mono_dap.engine.errors import DebugError
from mono_dap.engine.relations import return_type, supertypes
from mono_dap.engine.types import Field, Type
from mono_dap.engine.values import Array, Composite, Object, Primitive, String, Unavailable, Value
from mono_dap.symbols import ElementType

_ENUMERATION_SECONDS = 10
MAX_ENUMERATED = 1000
_MAX_SPLICED = 10_000
_NULL = f"0x{0:016x}"
_PAIRS = ("System.Collections.Generic.KeyValuePair`2", "System.Collections.DictionaryEntry")
_SPANS = ("System.Span`1", "System.ReadOnlySpan`1")
_INDEXABLE = re.compile(r"\.(ArrayList|ArraySegment`1|(ReadOnly)?Collection`1)$")


async def rows_of(look: Look, items: Sequence[Item | Row], format: Format) -> list[Row]:
    rows = []
    summarizer = Summarizer(look, format)
    for item in items:
        if isinstance(item, Row):
            rows.append(item)
            continue
        value, kind = item.value, _type_text(item.value.type, item.tuple_names)
        text, children = display(value, format), None
        if not is_scalar(plain := unwrapped(value)) or (value.type.code == ElementType.PTR and text != _NULL):
            item.value = plain
            text, children = text or await summarizer.text(plain), await _inside(look, item, format)
        rows.append(
            Row(item.name, text or "", kind, item.path, children, item.is_property, memory=_memory(value))
        )
    return rows


def _memory(value: Value) -> int | Object | None:
    if isinstance(value, Primitive) and value.type.code in (ElementType.PTR, ElementType.I, ElementType.U):
        return int(value.value) % (1 << 64)
    return value if isinstance(value, Array | String) and value.handle else None


def _type_text(of: Type, names: tuple[str | None, ...]) -> str:
    if not (names and is_tuple(of) and len(of.arguments) <= len(names) <= REST):
        return type_name(of)
    pairs = zip(of.arguments, names, strict=False)
    return f"({', '.join(' '.join(filter(None, (type_name(each), name))) for each, name in pairs)})"


async def _inside(look: Look, item: Item, format: Format) -> Container | None:
    value, of = item.value, item.value.type
    format = structs.replace(format, unquoted=False)
    found: Container
    if isinstance(value, Made):
        found = _Made(look, format, item)
    elif of.code == ElementType.PTR:
        found = _Pointee(look, format, item)
    elif isinstance(value, Array) or (collection_base(of) and not format.raw and not _own_proxy(look, of)):
        contents = await contents_of(look.engine, value)
        found = (
            _Collection(look, format, item, contents) if contents else _proxy_or_members(look, format, item)
        )
    elif format.raw:
        found = _Members(look, format, item)
    elif is_tuple(of) or of.name in _PAIRS:
        found = _Parts(look, format, item)
    elif of.name in _SPANS and (length := await field(look.engine, value, "_length")):
        found = _Span(look, format, item, integer(length))
    else:
        found = _proxy_or_members(look, format, item)
    return found if found.indexed or found.named != 0 else None


def _own_proxy(look: Look, of: Type) -> bool:
    found = attribute_of(of, "DebuggerTypeProxy")
    return found is not None and not look.inspector.is_framework(found[0])


def _proxy_or_members(look: Look, format: Format, item: Item) -> Container:
    has_proxy = look.engine.can_call and attribute_of(item.value.type, "DebuggerTypeProxy")
    return _Proxy(look, format, item) if has_proxy else _Members(look, format, item)


class _OfItem(Container):
    def __init__(self, look: Look, format: Format, item: Item) -> None:
        super().__init__(look, format)
        self.item = item
        self._changes = look.inspector.changes

    async def current(self) -> Value:
        """A struct was read whole, so after an assignment it is read again."""
        item, inspector = self.item, self.look.inspector
        if isinstance(item.value, Composite) and item.path and self._changes != inspector.changes:
            self._changes = inspector.changes
            with suppress(DebugError):
                item.value = unwrapped(
                    (await inspector.evaluate(self.look.frame, item.path, passive=True))[0]
                )
        return item.value

    def raw_view(self) -> Row:
        return group("Raw View", _Members(self.look, structs.replace(self.format, raw=True), self.item))


class _Members(_OfItem):
    """Fields and properties. The class library's private ones, and the statics, are one level further in."""

    def __init__(self, look: Look, format: Format, item: Item, part: str = "main") -> None:
        super().__init__(look, structs.replace(format, raw=False), item)
        of, is_framework = item.value.type, look.inspector.is_framework
        every = members_of(of, static=False, raw=format.raw)
        tucked = [
            m
            for m in every
            if not m.is_public and (part == "proxy" or (not format.raw and is_framework(m.source.owner)))
        ]
        self._shown = tucked if part == "private" else [each for each in every if each not in tucked]
        is_main = part == "main"
        self._has_private = is_main and bool(tucked)
        self._has_statics = is_main and bool(members_of(of, static=True))
        self._is_sequence = is_main and not format.raw and _is_sequence(of)
        if not any(member.is_root_hidden for member in self._shown):
            self.named = len(self._shown) + self._has_private + self._has_statics + self._is_sequence

    async def members(self) -> Sequence[Item | Row]:
        look, format, value = self.look, self.format, await self.current()
        fields = [member.source for member in self._shown if isinstance(member.source, Field)]
        if isinstance(value, Composite):
            read = iter([value.fields[value.type.instance_fields.index(each)] for each in fields])
        else:
            read = iter(
                (await look.engine.read_fields([(value, fields)]))[0] if isinstance(value, Object) else ()
            )
        rows: list[Item | Row] = []
        for member in self._shown:
            source, path = member.source, self.item.path
            if member.is_shadowed:
                path = path and f"(({type_name(source.owner)}){path})"
            found = (
                next(read)
                if isinstance(source, Field)
                else await attempt(return_type(source), partial(look.call, value, source))
            )
            item = member_item(member, found, then(path, "." + identifier(member.name)))
            rows += await self._spliced(item) if member.is_root_hidden else [item]
        if self._has_private:
            rows.append(group("Non-Public members", _Members(look, format, self.item, "private")))
        if self._has_statics:
            rows.append(group("Static members", Statics(look, format, value.type, getters=True)))
        if self._is_sequence:
            rows.append(
                group(
                    "Results View", _Results(look, format, self.item), "Opening this enumerates the sequence"
                )
            )
        return rows

    async def _spliced(self, item: Item) -> Sequence[Item | Row]:
        inside = None if is_scalar(item.value) else await _inside(self.look, item, self.format)
        if isinstance(item.value, Unavailable) or (inside and inside.indexed > _MAX_SPLICED):
            return [item]
        if inside is None:
            return []
        return await inside.elements(0, inside.indexed) if inside.indexed else await inside.members()


@lru_cache(maxsize=4096)
def _is_sequence(of: Type) -> bool:
    return any(each.name == "System.Collections.IEnumerable" for each in supertypes(of))


class _Collection(_OfItem):
    def __init__(self, look: Look, format: Format, item: Item, contents: Contents) -> None:
        super().__init__(look, format, item)
        self._contents = contents
        self.indexed = contents.count
        self.named = int(not isinstance(item.value, Array))

    async def elements(self, start: int, count: int) -> list[Item]:
        if self._changes != self.look.inspector.changes:
            self._changes = self.look.inspector.changes
            self._contents = await contents_of(self.look.engine, self.item.value) or self._contents
        values = await self._contents.page(start, count)
        names, path, (before, after) = self._names(start, len(values)), self.item.path, self._access
        items = [
            Item(f"[{name}]", value, path and f"{path}{before}{name}{after}")
            for name, value in zip(names, values, strict=True)
        ]
        for item in items if path and values and values[0].type.name in _PAIRS and before != "[" else ():
            key = item.value.fields[0] if isinstance(item.value, Composite) else None
            if isinstance(key, String) and key.length == len(key.prefix):
                item.lookup = f"{path}[{quoted(key.prefix)}]"
            elif isinstance(key, Primitive) and key.type.code == ElementType.I4:
                item.lookup = f"{path}[{key.value}]"
        return items

    async def members(self) -> Sequence[Row]:
        return [self.raw_view()] if self.named else []

    @cached_property
    def _access(self) -> tuple[str, str]:
        base = collection_base(self.item.value.type)
        if (
            base is None
            or base.name.endswith(".List`1")
            or (self.look.engine.can_call and _INDEXABLE.search(base.name))
        ):
            return "[", "]"
        return ("" if base.arguments else ".Cast<object>()") + ".ElementAt(", ")"

    def _names(self, start: int, count: int) -> Sequence[object]:
        array = self.item.value
        if not isinstance(array, Array) or array.lower_bounds == (0,):
            return range(start, start + count)
        names = []
        for index in range(start, start + count):
            coordinates = []
            for length, lower in zip(array.lengths[::-1], array.lower_bounds[::-1], strict=True):
                index, coordinate = divmod(index, length)
                coordinates.append(str(lower + coordinate))
            names.append(", ".join(reversed(coordinates)))
        return names


class _Parts(_OfItem):
    """A tuple's elements, or a dictionary entry's key and value."""

    def __init__(self, look: Look, format: Format, item: Item) -> None:
        super().__init__(look, format, item)
        assert isinstance(item.value, Composite)
        self.named = len(tuple_items(item.value))

    async def members(self) -> Sequence[Item]:
        value, item = await self.current(), self.item
        assert isinstance(value, Composite)
        if value.type.name in _PAIRS:
            key, held = value.fields
            return [
                Item("Key", key, then(item.path, ".Key")),
                Item("Value", held, item.lookup or then(item.path, ".Value")),
            ]
        return [
            Item(
                (item.tuple_names[n] if n < len(item.tuple_names) else None) or f"Item{n + 1}",
                each,
                then(item.path, ".Rest" * (n // REST) + f".Item{n % REST + 1}"),
            )
            for n, each in enumerate(tuple_items(value))
        ]


class _Made(_OfItem):
    def __init__(self, look: Look, format: Format, item: Item) -> None:
        super().__init__(look, format, item)
        assert isinstance(item.value, Made)
        self._made = item.value
        self.indexed, self.named = len(self._made.items or ()), len(self._made.members)

    async def elements(self, start: int, count: int) -> list[Item]:
        page = enumerate((self._made.items or ())[start : start + count], start)
        return [
            Item(f"[{index}]", each, then(self.item.path, f".ElementAt({index})")) for index, each in page
        ]

    async def members(self) -> Sequence[Item]:
        return [Item(name, each, then(self.item.path, "." + name)) for name, each in self._made.members]


class _Results(_OfItem):
    async def members(self) -> Sequence[Item | Row]:
        is_generic = any(each.name.endswith(".IEnumerable`1") for each in supertypes(self.item.value.type))
        cast = "" if is_generic else ".Cast<object>()"
        query = f"this{cast}.Take({MAX_ENUMERATED + 1}).ToList()"
        made = await self.look.inside(self.item.value, query, seconds=_ENUMERATION_SECONDS)
        found = _Made(self.look, self.format, Item("", made, then(self.item.path, cast)))
        rows: list[Item | Row] = [*await found.elements(0, MAX_ENUMERATED)]
        if found.indexed > MAX_ENUMERATED:
            rows.append(
                Row(
                    "…", f"Only the first {MAX_ENUMERATED} are shown: use Skip for more.", "", is_virtual=True
                )
            )
        return rows


class _Span(_OfItem):
    def __init__(self, look: Look, format: Format, item: Item, length: int) -> None:
        super().__init__(look, format, item)
        self.indexed, self.named = length, 0

    async def elements(self, start: int, count: int) -> list[Item]:
        value, path = self.item.value, self.item.path
        return [
            Item(
                f"[{n}]",
                await attempt(value.type.arguments[0], partial(self.look.inside, value, f"this[{n}]")),
                then(path, f"[{n}]"),
            )
            for n in range(start, min(start + count, self.indexed))
        ]


class _Pointee(_OfItem):
    def __init__(self, look: Look, format: Format, item: Item) -> None:
        super().__init__(look, format, item)
        element = item.value.type.element
        self.named = int(element is not None and element.code != ElementType.VOID)

    async def members(self) -> Sequence[Item]:
        item = self.item
        value = await attempt(
            item.value.type.element or item.value.type, partial(self.look.inside, item.value, "*this")
        )
        return [Item(f"*{item.name}", value, item.path and f"(*{item.path})")]


class _Proxy(_OfItem):
    """The public members of the object that a DebuggerTypeProxy makes, which happens only on opening."""

    async def members(self) -> Sequence[Item | Row]:
        look, value = self.look, await self.current()
        constructor = proxy_constructor(value.type)
        if constructor is None:
            return await _Members(look, self.format, self.item).members()
        proxy = await attempt(constructor.owner, partial(look.create, constructor, value))
        item = Item(
            "Proxy", proxy, self.item.path and f"new {type_name(constructor.owner)}({self.item.path})"
        )
        shown = (
            [item]
            if isinstance(proxy, Unavailable)
            else await _Members(look, self.format, item, "proxy").members()
        )
        return [*shown, self.raw_view()]
