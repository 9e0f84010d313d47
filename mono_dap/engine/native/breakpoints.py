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

_Method = tuple[int, int]
"""An image and a token."""


class Breakpoints:
    def __init__(self, reader: Reader) -> None:
        self._reader = reader
        self._locations: dict[_Method, dict[int, CodeLocation]] = {}
        self._methods: dict[int, _Method] = {}
        self._ids = count(1)
        self._bound: dict[int, list[int]] = {}
        self._sites: dict[_Method, list[Site]] = {}
        self._changed: set[_Method] = set()
        """The methods whose breakpoints or code have changed since the last binding."""
        self._domains: set[int] = set()
        self.wanted: Wanted = {}
        self.pending: dict[int, set[int]] = {}
        """By image, the tokens of the methods that may get more code."""

    def add(self, location: CodeLocation) -> int | str:
        image = self._reader.images.addresses.get(location.module)
        if image is None:
            return f"{location.module.name} is no longer loaded."
        bodies = self._reader.code.methods_of(image).get(location.token)
        if bodies and not any(_site(body, location) for body in bodies):
            return "The runtime compiled no code for this statement, so it cannot be reached."
        number = next(self._ids)
        self._methods[number] = method = (image, location.token)
        self._locations.setdefault(method, {})[number] = location
        self._changed.add(method)
        return number

    def remove(self, number: int) -> None:
        if method := self._methods.pop(number, None):
            del self._locations[method][number]
            if not self._locations[method]:
                del self._locations[method]
            self._changed.add(method)

    def remove_module(self, module: Module) -> None:
        for number, method in list(self._methods.items()):
            if self._locations[method][number].module is module:
                self.remove(number)

    def hit_at(self, address: int) -> tuple[int, ...]:
        """The breakpoints that a thread has hit if it stands at `address` after a trap."""
        return tuple(self._bound.get(address, ()))

    def bind(self) -> set[_Method]:
        """Brings `wanted` and `pending` up to date with the breakpoints and the code that there are now.

        Gives the methods that have become pending.
        """
        code = self._reader.code
        if self._locations:
            self._changed |= code.take_changed() & self._locations.keys()
            if (domains := code.domains()) != self._domains:
                self._domains = domains
                self._changed |= self._locations.keys()
        # All go before any comes, since one method's code can take the place of another's.
        for method in self._changed:
            for site in self._sites.pop(method, ()):
                self.wanted.pop(site, None)
                self._bound.pop(site.after, None)
        fresh = set()
        for method in self._changed:
            image, token = method
            tokens = self.pending.setdefault(image, set())
            if not (method in self._locations and self._bind(method)):
                tokens.discard(token)
            elif token not in tokens:
                tokens.add(token)
                fresh.add(method)
            if not tokens:
                del self.pending[image]
        self._changed.clear()
        return fresh

    def _bind(self, method: _Method) -> bool:
        """Says whether the method may get more code."""
        image, token = method
        bodies = self._reader.code.methods_of(image).get(token, ())
        for number, location in self._locations[method].items():
            for body in bodies:
                if site := _site(body, location):
                    self.wanted[site] = site.trapping
                    self._bound.setdefault(site.after, []).append(number)
                    self._sites.setdefault(method, []).append(site)
        done = {body.domain for body in bodies if body.method and not body.method.is_generic}
        return not done or done < self._domains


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
