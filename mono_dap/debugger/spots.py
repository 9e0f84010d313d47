"""The native debugger's breakpoints, shared by everything that wants to stop there."""

from collections.abc import Iterable, Sequence

from mono_dap.engine.errors import DebugError, Disconnected
from mono_dap.engine.events import SpotBound
from mono_dap.engine.interface import Engine
from mono_dap.engine.machine import Placed, Spot

_NATIVE_SUFFIXES = (
    *(".c", ".h", ".cc", ".cpp", ".cxx", ".c++", ".hh", ".hpp", ".hxx", ".inl", ".ipp"),
    *(".m", ".mm", ".s", ".rs", ".zig"),
)


def is_native_source(source: object) -> bool:
    return isinstance(source, str) and source.lower().endswith(_NATIVE_SUFFIXES)


class Spots:
    def __init__(self, engine: Engine) -> None:
        self.placed: dict[Spot, Placed] = {}
        self._engine = engine
        self._owners: dict[Spot, list[object]] = {}

    async def claim(self, claims: Sequence[tuple[Spot, object]]) -> dict[Spot, str]:
        """Places what is not placed yet, attaching a native debugger for it. Gives the failures."""
        fresh = list(dict.fromkeys(spot for spot, _ in claims if spot not in self.placed))
        outcomes: Sequence[Placed | str]
        try:
            outcomes = await (await self._engine.open_machine()).add_spots(fresh) if fresh else ()
        except Disconnected:
            raise
        except DebugError as error:
            outcomes = [str(error)] * len(fresh)
        failures = {}
        for spot, outcome in zip(fresh, outcomes, strict=True):
            if isinstance(outcome, str):
                failures[spot] = outcome
            else:
                self.placed[spot] = outcome
        for spot, owner in claims:
            if spot in self.placed:
                self._owners.setdefault(spot, []).append(owner)
        return failures

    async def release(self, owners: Iterable[object]) -> None:
        leaving, unwanted = set(owners), []
        for spot, before in list(self._owners.items()):
            self._owners[spot] = [owner for owner in before if owner not in leaving]
            if not self._owners[spot]:
                del self._owners[spot]
                unwanted.append(self.placed.pop(spot).id)
        if unwanted and (machine := self._engine.machine):
            await machine.remove_spots(unwanted)

    def note_bound(self, event: SpotBound) -> None:
        for spot, placed in self.placed.items():
            if placed.id == event.spot:
                self.placed[spot] = Placed(placed.id, True, event.path, event.line)

    def owners_of(self, hits: Sequence[int]) -> list[object]:
        return [o for spot, owners in self._owners.items() if self.placed[spot].id in hits for o in owners]
