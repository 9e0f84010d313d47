"""Modules as they arrive: finds the one with Main, stops there if asked, and warns of poor symbols."""

import os
from collections.abc import Sequence

from mono_dap.debugger.notices import Notify, Output
from mono_dap.debugger.options import Options
from mono_dap.debugger.sites import Claim, Sites
from mono_dap.debugger.sources import Sources, stopping_offsets
from mono_dap.debugger.user_code import UserCode, has_code
from mono_dap.engine.interface import CodeLocation
from mono_dap.engine.modules import Module
from mono_dap.engine.types import Method, TypeSystem


class Entry:
    def __init__(self, options: Options, user_code: UserCode, sources: Sources, notify: Notify) -> None:
        self._sources = sources
        self._stop_wanted = options.stop_at_entry
        self._user_code = user_code
        self._notify = notify
        self._claims: list[Claim] = []

    async def add_modules(self, modules: Sequence[Module], types: TypeSystem, sites: Sites) -> None:
        for module in modules:
            if self._user_code.is_framework(module) or (outline := module.outline) is None:
                continue
            if self._user_code.program is None and outline.entry_point and module.assembly:
                self._user_code.program = module
                if self._stop_wanted:
                    main = _user_main(module, outline.entry_point, types)
                    offsets = stopping_offsets(main)[:1]
                    self._claims = [(CodeLocation(module, main.token, offset), self) for offset in offsets]
                    await sites.claim(self._claims)
            self._warn(module)

    async def reached(self, sites: Sites) -> None:
        await sites.release(self._claims)

    def _warn(self, module: Module) -> None:
        text = None
        if not module.has_symbols:
            # Libraries often come without symbols, so only symbols that are there but unusable are news.
            path = module.path or ""
            beside = (os.path.splitext(path)[0] + ".pdb", path + ".mdb")
            if module is self._user_code.program or any(map(os.path.exists, beside)):
                text = module.problem
        elif module is self._user_code.program:
            self._sources.warn_if_optimized(module)
        if text:
            self._notify(Output("console", text + "\n"))


def _user_main(module: Module, token: int, types: TypeSystem) -> Method:
    """The entry point of an async Main is a stub, and its statements are in a state machine."""
    assert module.assembly is not None
    entry = module.assembly.method(token)
    owner = entry.declaring_type
    machines = [nested for nested in owner.nested if nested.name.startswith(("<Main>", "<<Main>$>"))]
    candidates = [entry, *(m for machine in machines for m in machine.methods if m.name == "MoveNext")]
    methods = [types.method(types.named(module, each.declaring_type), each) for each in candidates]
    return next(filter(has_code, methods), methods[0])
