"""The managed methods that C code may be about to call."""

import re
from collections.abc import Collection
from functools import lru_cache

from mono_dap.engine.interface import METHOD_ENTRY, CodeLocation
from mono_dap.engine.modules import Module
from mono_dap.symbols import Assembly

_LOAD_FUNCTION = re.compile(rb"\xfe[\x06\x07](...\x06)", re.DOTALL)
_FEW = 2000


def entries(modules: Collection[Module]) -> list[CodeLocation]:
    """The agent's own event for every entry makes it print warnings among the program's output."""
    return [
        CodeLocation(module, token, METHOD_ENTRY)
        for module in modules
        if module.symbols
        for token in _callable_in(module.symbols.assembly)
    ]


@lru_cache(maxsize=64)
def _callable_in(assembly: Assembly) -> Collection[int]:
    """In a small assembly every method, as a host can call any; in a large one, those made into delegates."""
    bodies = {each.token: each.body.il for of in assembly.types() for each in of.methods if each.body}
    if len(bodies) <= _FEW:
        return tuple(bodies)
    named = {
        int.from_bytes(token, "little") for il in bodies.values() for token in _LOAD_FUNCTION.findall(il)
    }
    return named & bodies.keys()
