"""The same threads and frames under each engine's names. Users see the soft engine's."""

from collections.abc import Sequence
from itertools import dropwhile, takewhile

from msgspec import structs

from mono_dap.engine.errors import DebugError
from mono_dap.engine.interface import ForeignFrame, Frame, ManagedFrame
from mono_dap.engine.soft.engine import SoftEngine
lazy from mono_dap.engine.native.engine import NativeEngine

_UNMANAGED = 1_000_000
"""Added to the number of a thread that the agent does not know."""


class Pairing:
    def __init__(self, soft: SoftEngine, native: NativeEngine) -> None:
        self._soft = soft
        self._native = native
        self._natives: dict[int, int] = {}
        self._publics: dict[int, int] = {}
        self.is_stale = True

    async def refresh(self) -> None:
        """Needs the agent awake."""
        if self.is_stale:
            self.is_stale = False
            for number, record in (await self._soft.thread_records(self._natives.keys())).items():
                if (native := self._native.thread_for_record(record)) is not None:
                    self._natives[number], self._publics[native] = native, number

    def knows(self, native: int) -> bool:
        return native in self._publics

    def public(self, native: int) -> int:
        return self._publics.get(native, native + _UNMANAGED)

    def native(self, public: int) -> int:
        if public > _UNMANAGED:
            return public - _UNMANAGED
        if public not in self._natives:
            raise DebugError(f"There is no stopped thread {public}.")
        return self._natives[public]

    def inward[F: (ManagedFrame, ForeignFrame, Frame)](self, frame: F) -> F:
        return structs.replace(frame, thread=self.native(frame.thread))

    def outward(self, frames: Sequence[Frame], public: int) -> list[Frame]:
        return [structs.replace(frame, thread=public) for frame in frames]


def merge(
    soft: Sequence[Frame], native: Sequence[Frame], *, is_parked: bool
) -> list[tuple[Frame, Frame | None]]:
    """The agent's frames with the C frames between them, each beside the native engine's name for it."""
    merged: list[tuple[Frame, Frame | None]] = []
    # Above the innermost managed frame of a parked thread there is only the agent's own waiting.
    rest = list(dropwhile(lambda frame: is_parked and isinstance(frame, ForeignFrame), native))
    for frame in soft:
        found = next((index for index, other in enumerate(rest) if _is_same(frame, other)), None)
        if found is None:
            if isinstance(frame, ManagedFrame) and frame.method.definition.is_pinvoke:
                # Only the agent lists the P/Invoke itself, which is the caller of the C frames.
                called = list(takewhile(lambda other: isinstance(other, ForeignFrame), rest))
                del rest[: len(called)]
                merged += _foreign(called)
            merged.append((frame, None))
            continue
        *between, twin = rest[: found + 1]
        del rest[: found + 1]
        merged += _foreign(between)
        merged.append((structs.replace(frame, address=twin.address), twin))
    return merged + _foreign(rest)


def _is_same(frame: Frame, other: Frame) -> bool:
    return (
        isinstance(frame, ManagedFrame)
        and isinstance(other, ManagedFrame)
        and frame.method.definition is other.method.definition
    )


def _foreign(frames: Sequence[Frame]) -> list[tuple[Frame, Frame | None]]:
    return [(frame, frame) for frame in frames if isinstance(frame, ForeignFrame)]
