"""The variables of a frame, as the source names them."""

from mono_dap.engine.interface import ManagedFrame
from mono_dap.engine.values import Value


class AwaitingFrame(ManagedFrame, frozen=True, kw_only=True):
    """A suspended async method, which is on no stack.

    `thread` and `handle` are those of a real frame: good for calls and statics, but not for slots.
    """

    machine: Value
