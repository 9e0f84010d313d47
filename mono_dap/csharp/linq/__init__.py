"""LINQ, and the other methods that take lambdas or values of ours, run on our side.

This module is the cheap way in. The others are imported when an expression first needs them.
"""

from collections.abc import Sequence

from mono_dap.csharp.data import Closure, Made
from mono_dap.csharp.runtime import Runtime
from mono_dap.engine.errors import DebugError
from mono_dap.engine.types import Method
from mono_dap.engine.values import Composite, Value
lazy from mono_dap.csharp.linq.dispatch import run
lazy from mono_dap.csharp.linq.sources import everything, is_sequence

DICTIONARY = "System.Collections.Generic.Dictionary`2"
SIDES = ("get_Keys", "get_Values")


async def answer(
    runtime: Runtime, method: Method, this: Value | None, arguments: Sequence[Value]
) -> Value | None:
    """The result of a call that we carry out ourselves, or None if it is the debuggee's to run."""
    is_readable = not runtime.engine.can_call and method.definition.name in ("Contains", "IndexOf", *SIDES)
    if (
        is_readable
        or method.owner.name == "System.Linq.Enumerable"
        or any(isinstance(each, Made) for each in (this, *arguments))
    ):
        return await run(runtime, method, this, arguments)
    return None


async def finished(runtime: Runtime, value: Value) -> Value:
    """A value with nothing left to work out."""
    if isinstance(value, Composite):
        return Composite(value.type, tuple([await finished(runtime, each) for each in value.fields]))
    if not isinstance(value, Made):
        return value
    if isinstance(value, Closure):
        raise DebugError("A lambda exists only while its expression runs: call it, or pass it to a method.")
    items = await everything(runtime, value) if is_sequence(value) else None
    members = tuple([(name, await finished(runtime, each)) for name, each in value.members])
    done = None if items is None else tuple([await finished(runtime, each) for each in items])
    return Made(value.type, 0, 0, done, members)
