"""The places where the engine has a breakpoint, shared by everything that wants to stop there."""

from collections.abc import Iterable

from mono_dap.engine.interface import CodeLocation, Engine
from mono_dap.engine.modules import Module

Claim = tuple[CodeLocation, object]
"""A place, and who wants it."""


class Sites:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._owners: dict[CodeLocation, list[object]] = {}
        self._ids: dict[CodeLocation, int] = {}
        self._locations: dict[int, CodeLocation] = {}

    async def claim(self, claims: Iterable[Claim]) -> dict[CodeLocation, str]:
        """Plants what is not planted yet, in one batch. Gives the places that failed, with the reason."""
        fresh = []
        for location, owner in claims:
            if location not in self._owners:
                fresh.append(location)
            self._owners.setdefault(location, []).append(owner)
        failures = {}
        for location, outcome in zip(
            fresh, await self._engine.add_breakpoints(fresh) if fresh else (), strict=True
        ):
            if isinstance(outcome, str):
                failures[location] = outcome
                self._owners.pop(location, None)
            else:
                self._ids[location] = outcome
                self._locations[outcome] = location
        return failures

    async def release(self, claims: Iterable[Claim]) -> None:
        unwanted = []
        for location, owner in claims:
            if owner in (owners := self._owners.get(location, [])):
                owners.remove(owner)
                if not owners and (planted := self._forget(location)) is not None:
                    unwanted.append(planted)
        if unwanted:
            await self._engine.remove_breakpoints(unwanted)

    def forget_module(self, module: Module) -> None:
        for location in [location for location in self._owners if location.module is module]:
            self._forget(location)

    def _forget(self, location: CodeLocation) -> int | None:
        del self._owners[location]
        if (planted := self._ids.pop(location, None)) is not None:
            del self._locations[planted]
        return planted

    def owners_at(self, location: CodeLocation) -> list[object]:
        return list(self._owners.get(location, ()))

    def owners_of(self, hits: Iterable[int]) -> list[object]:
        """Nobody owns a hit that was on its way when its breakpoint was removed."""
        return [
            owner for hit in hits if hit in self._locations for owner in self._owners[self._locations[hit]]
        ]
