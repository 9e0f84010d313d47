"""Stacks that keep coming back, as at a breakpoint in a loop, and are then known without unwinding."""

from collections.abc import Sequence

from msgspec import Struct

from mono_dap.engine.native.backend.interface import NativeFrame
from mono_dap.engine.native.runtime.memory import BadMemory, Memory

_MAX_PLACES = 1024
_MAX_VARIANTS = 8
_MAX_DEPTH = 256
_SIGHTINGS_TO_LEARN = 3
"""Learning a stack costs several times as much as unwinding it."""

Place = tuple[int, int]
"""The program counter and the stack pointer of an innermost frame."""


class _Known(Struct, frozen=True):
    frames: Sequence[NativeFrame]
    slots: Sequence[int]
    """For each caller, the index of the word of the stack that holds its return address."""


class Recall:
    def __init__(self, memory: Memory) -> None:
        self._memory = memory
        self._known: dict[Place, list[_Known]] = {}
        self._sightings: dict[int, int] = {}

    def find(self, place: Place) -> Sequence[NativeFrame] | None:
        """A stack is the same as before if every return address is where it was."""
        return next((known.frames for known in self._known.get(place, ()) if self._holds(place, known)), None)

    def is_worth_learning(self, place: Place, frames: Sequence[NativeFrame]) -> bool:
        if len(self._sightings) > _MAX_PLACES:
            self._sightings.clear()
            self._known.clear()
        key = hash((place, *frames))
        self._sightings[key] = self._sightings.get(key, 0) + 1
        return 1 < len(frames) <= _MAX_DEPTH and self._sightings[key] == _SIGHTINGS_TO_LEARN

    def learn(self, place: Place, frames: Sequence[NativeFrame], stack_pointers: Sequence[int]) -> None:
        """`stack_pointers` are those of the callers. Each has its return address just below."""
        known = _Known(frames, [(pointer - place[1]) // 8 - 1 for pointer in stack_pointers])
        variants = self._known.setdefault(place, [])
        if len(variants) < _MAX_VARIANTS and min(known.slots) >= 0 and self._holds(place, known):
            variants.append(known)

    def _holds(self, place: Place, known: _Known) -> bool:
        try:
            words = memoryview(self._memory.read(place[1], 8 * (max(known.slots) + 1))).cast("Q")
        except BadMemory:
            return False
        return all(
            words[slot] == frame.address for slot, frame in zip(known.slots, known.frames[1:], strict=True)
        )
