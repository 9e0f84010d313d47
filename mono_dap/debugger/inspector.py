"""Evaluates expressions in the frames of one process."""

from mono_dap.engine.errors import DebugError
from mono_dap.engine.interface import Engine, ManagedFrame
from mono_dap.engine.values import Object


class Inspector:
    def __init__(self, engine: Engine) -> None:
        self.engine = engine
        self.exceptions: dict[int, Object] = {}
        """What `$exception` is, by thread."""

    async def is_true(self, frame: ManagedFrame, condition: str) -> bool:
        raise DebugError("Expressions cannot be evaluated yet.")

    async def text_of(self, frame: ManagedFrame, expression: str) -> str:
        raise DebugError("Expressions cannot be evaluated yet.")
