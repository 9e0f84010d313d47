"""The table of requests. A handler declares its request, its capabilities and its needs in one place."""

import re
from collections.abc import Awaitable, Callable, Mapping
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct
lazy from msgspec import inspect

from mono_dap.engine.errors import DebugError

Count = Annotated[int, Meta(ge=0)]


class Arguments(Struct, kw_only=True, rename="camel"):
    """The base of every request's arguments. Keys that a request does not declare are ignored."""


class Handler(Struct):
    function: Callable[..., Awaitable[object]]
    arguments: Any
    capabilities: Mapping[str, object]
    needs_stop: bool
    holds_events: bool
    cancellable: bool
    patient: bool
    title: str


HANDLERS: dict[str, Handler] = {}


def request[Function: Callable[..., Awaitable[object]]](
    command: str,
    *,
    needs_stop: bool = False,
    holds_events: bool = False,
    cancellable: bool = False,
    patient: bool = False,
    title: str | None = None,
    **capabilities: object,
) -> Callable[[Function], Function]:
    """Registers `async def handler(session, arguments) -> body`.

    With `needs_stop` the request fails unless the program is stopped, and keeps it so while it runs.
    With `holds_events` the events that it causes wait until its response is out.
    One that is `cancellable`, as all that need a stop are, may be given up at any await.
    A `patient` one keeps its own deadlines. Any other is refused once the program has long been silent.
    `title` is what the user reads if it takes long.
    """

    def register(function: Function) -> Function:
        arguments = function.__annotations__["arguments"]
        HANDLERS[command] = Handler(
            function,
            arguments,
            capabilities,
            needs_stop,
            holds_events,
            cancellable or needs_stop,
            patient,
            title or f"Waiting for {command}",
        )
        return function

    return register


def capabilities() -> dict[str, object]:
    return {name: value for handler in HANDLERS.values() for name, value in handler.capabilities.items()}


def convert[T](command: str, arguments: object, wanted: type[T]) -> T:
    try:
        return msgspec.convert({} if arguments is None else arguments, wanted)
    except msgspec.ValidationError as error:
        problem = str(error)
    if problem.startswith("Invalid enum value"):
        problem += f"; use one of {', '.join(_choices(wanted, problem.rpartition('`$')[2]))}"
    raise DebugError(f"Correct the arguments of {command}: {problem}.".replace("`$.", "`"))


def _choices(wanted: type, path: str) -> list[str]:
    """The values allowed at a path such as `.breakpoints[0].accessType`."""

    def below(node: inspect.Type, names: list[str]) -> list[object]:
        match node:
            case inspect.Metadata(type=inner) | inspect.CollectionType(item_type=inner):
                return below(inner, names)
            case inspect.UnionType(types=types):
                return [value for each in types for value in below(each, names)]
            case inspect.StructType(fields=fields):
                return [v for f in fields if [f.encode_name] == names[:1] for v in below(f.type, names[1:])]
            case inspect.LiteralType(values=values):
                return list(values)
            case inspect.EnumType(cls=members):
                return [member.value for member in members]
        return []

    return [repr(value) for value in below(inspect.type_info(wanted), re.findall(r"\.(\w+)", path))]
