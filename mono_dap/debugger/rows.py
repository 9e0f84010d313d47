"""The parts that a variables view is made of."""

from collections.abc import Awaitable, Callable, Sequence

from msgspec import Struct

from mono_dap.debugger.display import Format
from mono_dap.debugger.inspector import Look
from mono_dap.engine.errors import DebugError, Disconnected
from mono_dap.engine.interface import Frame
from mono_dap.engine.types import Type
from mono_dap.engine.values import Object, Unavailable, Value


class Item(Struct):
    """A value with its name, and the expression that gives it if there is one."""

    name: str
    value: Value
    path: str | None
    tuple_names: tuple[str | None, ...] = ()
    is_property: bool = False
    lookup: str | None = None
    """For a dictionary's entry, the expression for its value."""


class Expandable:
    """What opens under a row: some elements, which can be asked for by the page, then some named rows."""

    indexed = 0
    named: int | None = None
    """How many named rows there are, if that is known before it is opened."""

    def __init__(self, frame: Frame) -> None:
        self.frame = frame
        self.paths: dict[str, str | None] = {}
        """The expressions of the rows that have been shown."""

    async def elements(self, start: int, count: int) -> Sequence[Item | Row]:
        return []

    async def members(self) -> Sequence[Item | Row]:
        return []


class Container(Expandable):
    """One whose items are managed values."""

    def __init__(self, look: Look, format: Format) -> None:
        super().__init__(look.frame)
        self.look = look
        self.format = format


class Row(Struct):
    name: str
    text: str
    type: str
    path: str | None = None
    children: Expandable | None = None
    is_property: bool = False
    is_virtual: bool = False
    """A heading that we made up, rather than a variable."""
    memory: int | Object | None = None
    """What to show as bytes: an address, or the contents of an array or a string."""


def group(name: str, children: Expandable, text: str = "") -> Row:
    return Row(name, text, "", None, children, is_virtual=True)


def then(path: str | None, suffix: str) -> str | None:
    return path and path + suffix


async def attempt(result: Type, read: Callable[[], Awaitable[Value]]) -> Value:
    """A getter that throws, blocks or loops costs only its own row."""
    try:
        return await read()
    except Disconnected:
        raise
    except DebugError as error:
        return Unavailable(result, str(error))


class _Range(Expandable):
    def __init__(self, whole: Expandable, indexes: range) -> None:
        super().__init__(whole.frame)
        self.whole, self.indexes = whole, indexes
        self.indexed, self.named = len(indexes), 0

    async def elements(self, start: int, count: int) -> Sequence[Item | Row]:
        return await self.whole.elements(self.indexes.start + start, count)


def source_of(container: Expandable) -> Expandable:
    """The container whose items this one gives."""
    return container.whole if isinstance(container, _Range) else container


def ranges(container: Expandable, indexes: range) -> list[Row]:
    """Many elements as at most a hundred groups, for a client that does not ask by the page."""
    if isinstance(container, _Range):
        indexes = container.indexes[indexes.start : indexes.stop]
        container = container.whole
    size = 100
    while len(indexes) > 100 * size:
        size *= 100
    parts = (indexes[start : start + size] for start in range(0, len(indexes), size))
    return [group(f"[{part[0]}..{part[-1]}]", _Range(container, part)) for part in parts]
