"""What is known of a frame of compiled code, however it was unwound."""

from collections.abc import Callable, Mapping
from contextlib import suppress

from mono_dap.engine.native.runtime.bodies import Body
from mono_dap.engine.native.runtime.memory import BadMemory
from mono_dap.engine.native.runtime.reader import Reader
from mono_dap.engine.types import Method
from mono_dap.symbols import SymbolError

NO_VARIABLES = "The runtime kept no record of variables: start it with --debug=mdb-optimizations."


def method_of(reader: Reader, body: Body, context: int | None = None) -> Method | None:
    if body.method is None or body.method.wrapper:
        return None
    try:
        return reader.classes.method_of(body.method, context)
    except BadMemory, SymbolError:
        return None


def generic_context(body: Body, registers: Mapping[str, int], load: Callable[[int], int]) -> int | None:
    """What tells the instantiation of a frame of shared code, once the frame is set up."""
    with suppress(BadMemory, KeyError):
        if home := body.context:
            word = registers[home.register]
            return word if home.offset is None else load(word + home.offset)
    return None


def name_without_metadata(reader: Reader, body: Body, address: int) -> str:
    """For a method whose assembly is missing, what `mono-dap symbols locate` takes."""
    method = body.method
    module = method and not method.wrapper and reader.images.modules.get(method.image)
    if not (method and module and module.path):
        return body.name
    il_offset, _ = body.position(address)
    place = f"{method.token:#010x}+{il_offset:#x}" if il_offset >= 0 else f"{method.token:#010x}"
    return f"{module.name}!{place} [assembly not found: see symbolSearchPaths]"


def caveat(body: Body, method: Method, *, of_variables: bool = True) -> str | None:
    """What the runtime's flags leave unknown of a method that has source."""
    if (body.is_exact and body.homes) or not method.symbols:
        return None
    gaps = []
    if not body.is_exact:
        gaps.append("approximate line without MONO_DEBUG=gen-seq-points")
    if of_variables and not body.homes:
        gaps.append("no variables without --debug=mdb-optimizations")
    return "; ".join(gaps) or None
