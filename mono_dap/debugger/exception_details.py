"""What an exception says: its message, its stack trace and its causes."""

from collections.abc import Sequence
from contextlib import suppress

import trio
from msgspec import Struct

from mono_dap.csharp.spelling import join_pairs, type_name
from mono_dap.debugger.reading import field
from mono_dap.engine.errors import DebugError
from mono_dap.engine.interface import Engine, ManagedFrame, Returned
from mono_dap.engine.relations import method_taking
from mono_dap.engine.values import Array, Object, String, Value

_CALL_SECONDS = 1
_MAX_INNER_EXCEPTIONS = 32


class ExceptionDetails(Struct):
    type_name: str
    message: str | None
    stack_trace: str | None
    inner: list[ExceptionDetails]


async def details_of(engine: Engine, frame: ManagedFrame | None, exception: Object) -> ExceptionDetails:
    """`frame` is where calls can be made. Without them, the message is the one that was passed in."""
    budget = _MAX_INNER_EXCEPTIONS

    async def describe(each: Object) -> ExceptionDetails:
        nonlocal budget
        budget -= 1
        inner = [await describe(cause) for cause in await _causes(engine, each) if budget > 0]
        trace = await _text(engine, await _ask(engine, frame, each, "get_StackTrace"))
        return ExceptionDetails(type_name(each.type), await message_of(engine, frame, each), trace, inner)

    return await describe(exception)


async def message_of(engine: Engine, frame: ManagedFrame | None, exception: Object) -> str | None:
    asked = await _ask(engine, frame, exception, "get_Message")
    return await _text(engine, asked or await field(engine, exception, "_message"))


async def _causes(engine: Engine, exception: Object) -> list[Object]:
    several = await field(engine, await field(engine, exception, "m_innerExceptions"), "list")
    if isinstance(several, Array):
        causes: Sequence[Value | None] = await engine.read_elements(
            several, 0, min(several.count, _MAX_INNER_EXCEPTIONS)
        )
    else:
        causes = [await field(engine, exception, "_innerException")]
    return [cause for cause in causes if isinstance(cause, Object)]


async def _ask(engine: Engine, frame: ManagedFrame | None, exception: Object, getter: str) -> Value | None:
    root = engine.types.core("System", "Exception")
    if (
        frame
        and engine.can_call
        and root in exception.type.lineage()
        and (method := method_taking(root, getter))
    ):
        with trio.move_on_after(_CALL_SECONDS), suppress(DebugError):
            outcome = await engine.call(frame, method, exception, [])
            return outcome.value if isinstance(outcome, Returned) else None
    return None


async def _text(engine: Engine, value: Value | None) -> str | None:
    if not isinstance(value, String):
        return None
    units = (
        value.prefix
        if value.length == len(value.prefix)
        else await engine.read_text(value, 0, min(value.length, 1 << 16))
    )
    return join_pairs(units).encode(errors="replace").decode()
