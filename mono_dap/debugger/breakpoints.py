"""The user's breakpoints, and binding them to places in modules as those come and go."""

import os
from collections.abc import Iterable, Sequence
from itertools import count

import trio
from msgspec import Struct

from mono_dap.debugger.notices import BreakpointChanged, Notify
from mono_dap.debugger.sites import Sites
from mono_dap.debugger.sources import Source, Sources
from mono_dap.debugger.user_code import UserCode
from mono_dap.engine.interface import CodeLocation
from mono_dap.engine.modules import Module
from mono_dap.symbols import SequencePoint, SymbolError


class LineSpec(Struct, frozen=True):
    line: int
    column: int | None = None


class Binding(Struct, frozen=True):
    """One of the places that a breakpoint stands for."""

    location: CodeLocation
    point: SequencePoint


class Breakpoint:
    def __init__(self, number: int, source: Source, spec: LineSpec) -> None:
        self.id = number
        self.source = source
        self.spec = spec
        self.bindings: list[Binding] = []
        self.refusal: str | None = None
        """Why a module that has the file could not bind it."""
        self.hint: str | None = None
        """What a module that seems not to have the file has instead."""
        self.message: str | None = None

    def status(self) -> tuple[SequencePoint | None, str | None]:
        return self.bindings[0].point if self.bindings else None, self.message


class Breakpoints:
    def __init__(self, sources: Sources, notify: Notify) -> None:
        self._sources = sources
        self._notify = notify
        self._numbers = count(1)
        self._by_source: dict[Source, list[Breakpoint]] = {}
        self._modules: list[Module] = []
        self._without_symbols: list[Module] = []
        self._sites: Sites | None = None
        self._user_code: UserCode | None = None
        self._changing = trio.StrictFIFOLock()

    def connect(self, sites: Sites, user_code: UserCode) -> None:
        self._sites, self._user_code = sites, user_code

    def disconnect(self) -> None:
        self._sites, self._modules, self._without_symbols = None, [], []

    async def settled(self) -> None:
        """Waits for changes that were asked for before, so that the program does not outrun them."""
        if self._changing.locked():
            async with self._changing:
                pass

    async def replace(self, source: Source, specs: Sequence[LineSpec]) -> list[Breakpoint]:
        """Makes these the breakpoints of a file. One that was there before stays as it is."""
        async with self._changing:
            before: dict[LineSpec, list[Breakpoint]] = {}
            for old in self._by_source.get(source, ()):
                before.setdefault(old.spec, []).append(old)
            fresh = []
            now = self._by_source[source] = []
            for spec in specs:
                if not before.get(spec):
                    fresh.append(Breakpoint(next(self._numbers), source, spec))
                now.append(before[spec].pop(0) if before.get(spec) else fresh[-1])
            await self._bind({source: fresh}, self._modules)
            if self._sites:
                dropped = [old for same in before.values() for old in same]
                await self._sites.release((b.location, old) for old in dropped for b in old.bindings)
            for breakpoint in fresh:
                breakpoint.message = self._explain(breakpoint)
            return now

    async def add_modules(self, modules: Sequence[Module]) -> None:
        async with self._changing:
            assert self._user_code is not None
            self._modules += modules
            self._without_symbols += [m for m in modules if not self._user_code.is_framework(m) and m.problem]
            before = self._statuses()
            await self._bind(self._by_source, modules)
            self._report(before)

    async def remove_module(self, module: Module) -> None:
        async with self._changing:
            self._modules = [other for other in self._modules if other is not module]
            self._without_symbols = [other for other in self._without_symbols if other is not module]
            before = self._statuses()
            for breakpoint in before:
                breakpoint.bindings = [b for b in breakpoint.bindings if b.location.module is not module]
            self._report(before)

    async def _bind(self, by_source: dict[Source, list[Breakpoint]], modules: Sequence[Module]) -> None:
        found = [
            pair
            for source, breakpoints in by_source.items()
            for module in (modules if breakpoints else ())
            for pair in self._resolve(source, breakpoints, module)
        ]
        if found and self._sites:
            failures = await self._sites.claim((binding.location, owner) for owner, binding in found)
            for owner, binding in found:
                if binding.location in failures:
                    owner.refusal = failures[binding.location]
                else:
                    owner.bindings.append(binding)

    def _resolve(
        self, source: Source, wanted: list[Breakpoint], module: Module
    ) -> list[tuple[Breakpoint, Binding]]:
        try:
            resolved = self._sources.resolve(source, module, [(b.spec.line, b.spec.column) for b in wanted])
            namesake = None if resolved else self._sources.namesake(source, module)
        except SymbolError as error:
            for breakpoint in wanted:
                breakpoint.refusal = breakpoint.refusal or str(error)
            return []
        if namesake and self._user_code and not self._user_code.is_framework(module):
            for breakpoint in wanted:
                breakpoint.hint = (
                    f"{module.name} was built from {namesake}; if it is the same, set sourceFileMap."
                )
        found = []
        for breakpoint, places in zip(wanted, resolved or (), strict=False):
            found += [
                (breakpoint, Binding(CodeLocation(module, p.token, p.il_offset), p.point)) for p in places
            ]
            if not places:
                breakpoint.refusal = (
                    f"Line {breakpoint.spec.line} is not inside a method that has code: "
                    "move the breakpoint to a statement."
                )
        return found

    def _explain(self, breakpoint: Breakpoint) -> str | None:
        if breakpoint.bindings:
            line = breakpoint.bindings[0].point.line
            if breakpoint.source in self._sources.edited:
                return "The file has changed since the build, so this may be another line. Rebuild it."
            return None if line == breakpoint.spec.line else f"Moved to the statement on line {line}."
        if breakpoint.refusal:
            return breakpoint.refusal
        source = breakpoint.source
        name = os.path.basename(source) if isinstance(source, str) else source.name
        problems = " ".join(module.problem or "" for module in self._without_symbols[:3])
        advice = breakpoint.hint or problems or "It binds when one that does is loaded."
        return f"No loaded assembly has symbols for {name}. {advice}"

    def _all(self) -> Iterable[Breakpoint]:
        return (breakpoint for breakpoints in self._by_source.values() for breakpoint in breakpoints)

    def _statuses(self) -> dict[Breakpoint, object]:
        return {breakpoint: breakpoint.status() for breakpoint in self._all()}

    def _report(self, before: dict[Breakpoint, object]) -> None:
        for breakpoint, status in before.items():
            breakpoint.message = self._explain(breakpoint)
            if breakpoint.status() != status:
                self._notify(BreakpointChanged(breakpoint))
