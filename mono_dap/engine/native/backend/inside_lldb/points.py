"""Hooks, breakpoints and watchpoints."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator
from typing import Any

from .common import Refusal, command, lldb, source_of

Read = Callable[[int, int], int]


class Points:
    def __init__(self, target: Any) -> None:
        self._target = target
        self._ids = itertools.count(1)
        self._hooks: dict[int, Any] = {}
        self._conditions: dict[int, list[dict[str, Any]]] = {}
        """Of the hooks that are on."""
        self._spots: dict[int, Any] = {}
        self._unbound: set[int] = set()
        self._watches: dict[int, list[int]] = {}
        self._watchpoints: dict[tuple[int, int], int] = {}
        """lldb has one watchpoint for a piece of memory, however many want it."""

    def add_hook(self, address: int, enabled: bool) -> None:
        self._hooks[address] = self._at(address)
        self.set_hook(address, [] if enabled else None)

    def set_hook(self, address: int, condition: list[dict[str, Any]] | None) -> None:
        self._hooks[address].SetEnabled(condition is not None)
        if condition is None:
            self._conditions.pop(address, None)
        else:
            self._conditions[address] = [{**match, "values": set(match["values"])} for match in condition]

    def is_hooked(self, address: int, frame: Any, read: Read) -> bool:
        """lldb's own conditions are compiled by clang, and may be run inside the process."""
        if address not in self._conditions:
            return False
        try:
            return all(_holds(match, frame, read) for match in self._conditions[address])
        except (OSError, OverflowError):
            return True

    def add_source_spot(self, path: str, line: int) -> list[Any]:
        return self._keep(self._target.BreakpointCreateByLocation(lldb.SBFileSpec(path, False), line))

    def add_function_spot(self, name: str) -> list[Any]:
        return self._keep(self._target.BreakpointCreateByName(name))

    def add_address_spot(self, address: int) -> list[Any]:
        return self._keep(self._at(address))

    def add_watch(self, pieces: list[list[int]]) -> int:
        spot = next(self._ids)
        self._watches[spot] = []
        try:
            for address, size in pieces:
                self._watches[spot].append(self._watchpoint(address, size))
        except Refusal:
            self.remove_spot(spot)
            raise
        return spot

    def remove_spot(self, spot: int) -> None:
        self._unbound.discard(spot)
        if spot in self._spots:
            self._target.BreakpointDelete(self._spots.pop(spot).GetID())
        self._watches.pop(spot, None)
        for piece, number in list(self._watchpoints.items()):
            if not any(number in numbers for numbers in self._watches.values()):
                self._target.DeleteWatchpoint(self._watchpoints.pop(piece))

    def spots_at(self, address: int) -> list[int]:
        return [
            spot
            for spot, point in self._spots.items()
            if any(location.GetLoadAddress() == address for location in point)
        ]

    def spots_watching(self, watchpoint: int) -> list[int]:
        return [spot for spot, numbers in self._watches.items() if watchpoint in numbers]

    def newly_bound(self) -> Iterator[list[Any]]:
        for spot in list(self._unbound):
            _, is_bound, path, line = self._place(spot)
            if is_bound:
                yield [spot, path, line]

    def _at(self, address: int) -> Any:
        # An address within a section would lose its breakpoint if that section's file were unloaded.
        point = self._target.BreakpointCreateBySBAddress(lldb.SBAddress(lldb.SBSection(), address))
        if not point.GetNumResolvedLocations():
            self._target.BreakpointDelete(point.GetID())
            raise Refusal(f"There is no code at {address:#x}")
        return point

    def _watchpoint(self, address: int, size: int) -> int:
        if (address, size) not in self._watchpoints:
            if any(address == start for start, _ in self._watchpoints):
                raise Refusal("Another data breakpoint starts at this address: remove it")
            # From lldb 18 on, the API's watchpoints miss a write of the same value.
            command(
                self._target.GetDebugger(), f"watchpoint set expression -w write -s {size} -- {address:#x}"
            )
            newest = self._target.GetWatchpointAtIndex(self._target.GetNumWatchpoints() - 1)
            self._watchpoints[address, size] = newest.GetID()
        return self._watchpoints[address, size]

    def _keep(self, point: Any) -> list[Any]:
        if not point.IsValid():
            raise Refusal("A breakpoint needs a file and a line, or the name of a function")
        spot = next(self._ids)
        self._spots[spot] = point
        self._unbound.add(spot)
        return self._place(spot)

    def _place(self, spot: int) -> list[Any]:
        for location in self._spots[spot]:
            if location.IsResolved():
                self._unbound.discard(spot)
                address = self._target.ResolveLoadAddress(location.GetLoadAddress())
                return [spot, True, *source_of(address.GetLineEntry())]
        return [spot, False, None, None]


def _holds(match: dict[str, Any], frame: Any, read: Read) -> bool:
    *path, last = match["offsets"]
    place = frame.FindRegister(match["register"]).GetValueAsUnsigned()
    for offset in path:
        place = read(place + offset, 8)
    return read(place + last, match["size"]) in match["values"]
