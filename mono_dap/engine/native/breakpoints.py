"""Breakpoints, and the places in compiled code where each is bound."""

from contextlib import suppress
from itertools import count

from mono_dap.engine.interface import CodeLocation
from mono_dap.engine.modules import Module
from mono_dap.engine.native.runtime.amd64 import Site
from mono_dap.engine.native.runtime.bodies import Body
from mono_dap.engine.native.runtime.reader import Reader
from mono_dap.engine.native.traps import Wanted
from mono_dap.symbols import SymbolError


class Breakpoints:
    def __init__(self, reader: Reader) -> None:
        self._reader = reader
        self._locations: dict[int, CodeLocation] = {}
        self._ids = count(1)
        self._bound: dict[int, list[int]] = {}
        self._version: int | None = 0
        """That of the code at the last binding. None once the breakpoints have changed."""
        self.wanted: Wanted = {}
        self.pending: set[tuple[int, int]] = set()
        """The image and token of each method that may get more code."""

    def add(self, location: CodeLocation) -> int | str:
        image = self._reader.images.addresses.get(location.module)
        if image is None:
            return f"{location.module.name} is no longer loaded."
        bodies = self._reader.code.methods_of(image).get(location.token)
        if bodies and not any(_site(body, location) for body in bodies):
            return "The runtime compiled no code for this statement, so it cannot be reached."
        number = next(self._ids)
        self._locations[number] = location
        self._version = None
        return number

    def remove(self, number: int) -> None:
        self._locations.pop(number, None)
        self._version = None

    def remove_module(self, module: Module) -> None:
        self._locations = {n: place for n, place in self._locations.items() if place.module is not module}
        self._version = None

    def hit_at(self, address: int) -> tuple[int, ...]:
        """The breakpoints that a thread has hit if it stands at `address` after a trap."""
        return tuple(self._bound.get(address, ()))

    def bind(self) -> None:
        """Brings `wanted` and `pending` up to date with the breakpoints and the code that there are now."""
        version = self._reader.code.version if self._locations else 0
        if version == self._version:
            return
        self._version = version
        self._bound, self.wanted, self.pending = {}, {}, set()
        domains = self._reader.code.domains()
        for number, location in self._locations.items():
            image = self._reader.images.addresses[location.module]
            bodies = self._reader.code.methods_of(image).get(location.token, ())
            for body in bodies:
                if site := _site(body, location):
                    self.wanted[site] = site.trapping
                    self._bound.setdefault(site.after, []).append(number)
            done = {body.domain for body in bodies if body.method and not body.method.is_generic}
            if not done or done < domains:
                self.pending.add((image, location.token))


def _site(body: Body, location: CodeLocation) -> Site | None:
    """With mcs's symbols a catch block has no point at its very start, so its first one stands in."""
    site, assembly = body.site(location.il_offset), location.module.assembly
    if site is None and assembly:
        with suppress(SymbolError):
            code = assembly.method(location.token).body
            for clause in code.clauses if code else ():
                if clause.handler_start == location.il_offset:
                    inside = [at for at in body.stops if clause.handler_start <= at < clause.handler_end]
                    return body.site(min(inside)) if inside else None
    return site
