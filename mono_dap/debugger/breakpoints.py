"""The user's breakpoints, and binding them to places in modules as those come and go."""

import os
import re
from collections.abc import Iterable, Sequence
from enum import Enum
from itertools import count

import trio
from msgspec import Struct

from mono_dap.debugger.exceptions import ExceptionFilters
from mono_dap.debugger.notices import BreakpointChanged, HitReason, Notify
from mono_dap.debugger.sites import Sites
from mono_dap.debugger.sources import Source, Sources
from mono_dap.debugger.spots import Spots, is_native_source
from mono_dap.debugger.triggers import Trigger
from mono_dap.debugger.user_code import UserCode
from mono_dap.engine.errors import DebugError
from mono_dap.engine.events import SpotBound
from mono_dap.engine.interface import CodeLocation, Engine, ManagedFrame
from mono_dap.engine.machine import FunctionSpot, Placed, SourceSpot, Spot
from mono_dap.engine.modules import Module
from mono_dap.symbols import SequencePoint, SymbolError
lazy from mono_dap.debugger.functions import FunctionName

_C_NAME = re.compile(r"\w+(::~?\w+)*")
_PENDING = "It binds when one that does is loaded."
_ORPHANED = "It belongs to a process that has ended."


class Spec(Struct, frozen=True):
    """A breakpoint as the user gave it: at a line, a function, an address or a field."""

    line: int = 0
    column: int | None = None
    function: str = ""
    condition: str | None = None
    hit_condition: str | None = None
    log_message: str | None = None
    spot: Spot | str | None = None
    """The address or the field, or why there is none."""


class Group(Enum):
    """The breakpoints that are in no source, by why a stop at one of them happens."""

    FUNCTIONS = "function breakpoint"
    INSTRUCTIONS = "instruction breakpoint"
    DATA = "data breakpoint"


class Binding(Struct, frozen=True):
    """One of the places that a breakpoint stands for."""

    location: CodeLocation
    source: Source
    point: SequencePoint


Status = tuple[Binding | None, Placed | None, str | None]


class Breakpoint:
    def __init__(self, number: int, group: Source | Group, spec: Spec) -> None:
        self.id = number
        self.source = None if isinstance(group, Group) else group
        self.reason: HitReason = group.value if isinstance(group, Group) else "breakpoint"
        self.spec = spec
        self.bindings: list[Binding] = []
        self.refusal: str | None = None
        """Why it is invalid, or why a module that has the file could not bind it."""
        self.hint: str | None = None
        """What a module that seems not to have the file has instead."""
        self.message: str | None = None
        self.trigger: Trigger | None = None
        """None if the breakpoint is invalid."""
        self.function: FunctionName | None = None
        self.spot: Spot | None = None
        """What it asks of a native debugger."""
        self.placed: Placed | None = None
        try:
            if isinstance(spec.spot, str):
                raise DebugError(spec.spot)
            if isinstance(group, str) and is_native_source(group):
                self.spot = SourceSpot(group, spec.line)
            elif _C_NAME.fullmatch(name := spec.function.strip()):
                self.spot = FunctionSpot(name)
            else:
                self.spot = spec.spot
            if group is Group.FUNCTIONS:
                self.function = FunctionName.parse(spec.function)
            self.trigger = Trigger(spec.condition, spec.hit_condition, spec.log_message)
        except DebugError as error:
            self.refusal = str(error)

    @property
    def is_bound(self) -> bool:
        return bool(self.bindings or (self.placed and self.placed.is_bound))

    def status(self) -> Status:
        placed = self.placed if self.placed and self.placed.is_bound else None
        return self.bindings[0] if self.bindings else None, placed, self.message


class _Target(Struct):
    """The process in which breakpoints are bound."""

    engine: Engine
    sites: Sites
    spots: Spots
    user_code: UserCode
    modules: list[Module] = []
    without_symbols: list[Module] = []
    is_watching_throws: bool = False


_Groups = dict[Source | Group, list[Breakpoint]]


class Breakpoints:
    def __init__(self, sources: Sources, notify: Notify) -> None:
        self.exception_filters = ExceptionFilters({"uncaught": [None]})
        self._sources = sources
        self._notify = notify
        self._numbers = count(1)
        self._groups: _Groups = {}
        self._target: _Target | None = None
        self._changing = trio.StrictFIFOLock()

    def connect(self, engine: Engine, sites: Sites, spots: Spots, user_code: UserCode) -> None:
        self._target = _Target(engine, sites, spots, user_code)

    def disconnect(self) -> None:
        """Leaves every breakpoint as if no process had been seen."""
        self._target = None
        for breakpoint in (*self._groups.pop(Group.INSTRUCTIONS, ()), *self._groups.pop(Group.DATA, ())):
            breakpoint.placed, breakpoint.refusal = None, _ORPHANED
            breakpoint.message = breakpoint.refusal
            self._notify(BreakpointChanged(breakpoint))
        for breakpoint in self._all():
            if breakpoint.trigger:
                breakpoint.placed = None
                breakpoint.bindings, breakpoint.refusal, breakpoint.hint = [], None, None
                breakpoint.trigger.hits = 0

    async def settled(self) -> None:
        """Waits for changes that were asked for before, so that the program does not outrun them."""
        if self._changing.locked():
            async with self._changing:
                pass

    async def filter_exceptions(self, filters: ExceptionFilters) -> None:
        async with self._changing:
            self.exception_filters = filters
            if self._target and self._target.is_watching_throws:
                await self._target.engine.watch_throws(filters.throws)

    async def replace(self, source: Source | Group, specs: Sequence[Spec]) -> list[Breakpoint]:
        """Makes these the breakpoints of a source. One that was there before stays as it is."""
        async with self._changing:
            before: dict[Spec, list[Breakpoint]] = {}
            for old in self._groups.get(source, ()):
                before.setdefault(old.spec, []).append(old)
            fresh = []
            now = self._groups[source] = []
            for spec in specs:
                if not before.get(spec):
                    fresh.append(Breakpoint(next(self._numbers), source, spec))
                now.append(before[spec].pop(0) if before.get(spec) else fresh[-1])
            if target := self._target:
                with trio.CancelScope(shield=True):
                    await self._place(target)
                    await self._bind(target, {source: fresh}, target.modules)
                    dropped = [old for same in before.values() for old in same]
                    await target.sites.release((b.location, old) for old in dropped for b in old.bindings)
                    await target.spots.release(dropped)
            elif source in (Group.INSTRUCTIONS, Group.DATA):
                for breakpoint in fresh:
                    breakpoint.trigger, breakpoint.refusal = None, _ORPHANED
            for breakpoint in fresh:
                breakpoint.message = self._explain(breakpoint)
            return now

    async def add_modules(self, modules: Sequence[Module]) -> None:
        async with self._changing:
            if target := self._target:
                if not target.is_watching_throws:
                    target.is_watching_throws = True
                    await target.engine.watch_throws(self.exception_filters.throws)
                target.modules += modules
                target.without_symbols += [
                    m for m in modules if not target.user_code.is_framework(m) and m.problem
                ]
                unbound = {
                    breakpoint: breakpoint.status() for breakpoint in self._all() if not breakpoint.bindings
                }
                await self._place(target)
                await self._bind(target, self._groups, modules)
                self._report(unbound)

    async def note_bound(self, event: SpotBound) -> None:
        async with self._changing:
            if target := self._target:
                target.spots.note_bound(event)
                before = {each: each.status() for each in self._all() if each.placed}
                for breakpoint in before:
                    breakpoint.placed = target.spots.placed.get(breakpoint.spot) if breakpoint.spot else None
                self._report(before)

    async def remove_module(self, module: Module) -> None:
        async with self._changing:
            if self._target and module in self._target.modules:
                self._target.modules.remove(module)
            before = {breakpoint: breakpoint.status() for breakpoint in self._all()}
            for breakpoint in before:
                breakpoint.bindings = [b for b in breakpoint.bindings if b.location.module is not module]
            self._report(before)

    async def _place(self, target: _Target) -> None:
        """Hands the native debugger what is its business. A name that may be C#'s does not start one."""
        waiting = [
            (each.spot, each)
            for each in (self._all() if target.modules else ())
            if each.spot and each.trigger and not (each.placed or each.refusal)
        ]
        if waiting and (target.engine.machine or any(each.function is None for _, each in waiting)):
            failures = await target.spots.claim(waiting)
            for spot, breakpoint in waiting:
                breakpoint.placed, breakpoint.refusal = target.spots.placed.get(spot), failures.get(spot)

    async def _bind(self, target: _Target, groups: _Groups, modules: Sequence[Module]) -> None:
        found: list[tuple[Breakpoint, Binding]] = []
        for source, breakpoints in groups.items():
            valid = [each for each in breakpoints if each.trigger and (each.function or not each.spot)]
            for module in modules if valid else ():
                try:
                    found += (
                        self._at_functions(target, valid, module)
                        if isinstance(source, Group)
                        else self._at_lines(target, source, valid, module)
                    )
                except SymbolError as error:
                    for breakpoint in valid:
                        breakpoint.refusal = breakpoint.refusal or str(error)
        failures = await target.sites.claim((binding.location, owner) for owner, binding in found)
        for owner, binding in found:
            if binding.location in failures:
                owner.refusal = failures[binding.location]
            else:
                owner.bindings.append(binding)

    def _at_lines(
        self, target: _Target, source: Source, wanted: list[Breakpoint], module: Module
    ) -> list[tuple[Breakpoint, Binding]]:
        if not self._sources.may_be_in(source, module):
            return []
        resolved = self._sources.resolve(source, module, [(b.spec.line, b.spec.column) for b in wanted])
        if resolved is None:
            if not target.user_code.is_framework(module) and (
                namesake := self._sources.namesake(source, module)
            ):
                for breakpoint in wanted:
                    breakpoint.hint = (
                        f"{module.name} was built from {namesake}; if it is the same, set sourceFileMap."
                    )
            return []
        found = []
        for breakpoint, places in zip(wanted, resolved, strict=True):
            found += [
                (breakpoint, Binding(CodeLocation(module, p.token, p.il_offset), source, p.point))
                for p in places
            ]
            if not places:
                line = breakpoint.spec.line
                breakpoint.refusal = (
                    f"Line {line} is not inside a method that has code: move the breakpoint to a statement."
                )
        return found

    def _at_functions(
        self, target: _Target, wanted: list[Breakpoint], module: Module
    ) -> list[tuple[Breakpoint, Binding]]:
        found = []
        for breakpoint in wanted:
            name = breakpoint.function
            # A bare name such as Add would also stop in half of the class library.
            if name and (name.module or len(name.path) > 1 or not target.user_code.is_framework(module)):
                for method, offset in name.find(module, target.engine.types):
                    frame = ManagedFrame(0, 0, method, offset)
                    if place := self._sources.nearest(frame):
                        found.append((breakpoint, Binding(frame.location, place.source, place.point)))
        return found

    def _explain(self, breakpoint: Breakpoint) -> str | None:
        source = breakpoint.source
        if breakpoint.bindings:
            line = breakpoint.bindings[0].point.line
            if source in self._sources.edited:
                return "The file has changed since the build, so this may be another line. Rebuild it."
            return (
                None
                if source is None or line == breakpoint.spec.line
                else f"Moved to the statement on line {line}."
            )
        if (placed := breakpoint.placed) and placed.is_bound:
            has_moved = source is not None and placed.line != breakpoint.spec.line
            return f"Moved to the statement on line {placed.line}." if has_moved else None
        if breakpoint.refusal:
            return breakpoint.refusal
        if breakpoint.spot and not breakpoint.function:
            return f"No loaded library has debug information for this. {_PENDING}"
        if source is None:
            return f"No loaded assembly has a method {breakpoint.spec.function}. {_PENDING}"
        name = os.path.basename(source) if isinstance(source, str) else source.name
        advice = breakpoint.hint or self._symbol_problems() or _PENDING
        return f"No loaded assembly has symbols for {name}. {advice}"

    def _symbol_problems(self) -> str:
        return (
            " ".join(module.problem or "" for module in self._target.without_symbols[:3])
            if self._target
            else ""
        )

    def _all(self) -> Iterable[Breakpoint]:
        return (breakpoint for breakpoints in self._groups.values() for breakpoint in breakpoints)

    def _report(self, before: dict[Breakpoint, Status]) -> None:
        for breakpoint, status in before.items():
            breakpoint.message = self._explain(breakpoint)
            if breakpoint.status() != status:
                self._notify(BreakpointChanged(breakpoint))
