"""The table of requests. A handler declares its request, its capabilities and its needs in one place."""

from collections.abc import Awaitable, Callable, Mapping
from typing import Annotated, Any, TypeVar

from msgspec import Meta, Struct

Function = TypeVar("Function", bound=Callable[..., Awaitable[object]])
Count = Annotated[int, Meta(ge=0)]


class Arguments(Struct, kw_only=True, rename="camel"):
    """The base of every request's arguments. Keys that a request does not declare are ignored."""


class Handler(Struct):
    function: Callable[..., Awaitable[object]]
    arguments: Any
    capabilities: Mapping[str, object]
    needs_stop: bool
    holds_events: bool


HANDLERS: dict[str, Handler] = {}


def request(
    command: str, *, needs_stop: bool = False, holds_events: bool = False, **capabilities: object
) -> Callable[[Function], Function]:
    """Registers `async def handler(session, arguments) -> body`.

    With `needs_stop` the request fails unless the program is stopped, and keeps it so while it runs.
    With `holds_events` the events that it causes wait until its response is out.
    """

    def register(function: Function) -> Function:
        arguments = function.__annotations__["arguments"]
        HANDLERS[command] = Handler(function, arguments, capabilities, needs_stop, holds_events)
        return function

    return register


def capabilities() -> dict[str, object]:
    return {name: value for handler in HANDLERS.values() for name, value in handler.capabilities.items()}
