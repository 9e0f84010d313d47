"""The file for a process as it is now. The process is only read, and may be running or in a debugger."""

from collections import defaultdict
from contextlib import ExitStack, suppress

from msgspec import Struct

from mono_dap.engine.errors import DebugError, Disconnected
from mono_dap.engine.modules import Module
from mono_dap.engine.native import elf, linux
from mono_dap.engine.native.dwarf import subprograms, units
from mono_dap.engine.native.dwarf.names import type_name
from mono_dap.engine.native.dwarf.subprograms import Subprogram
from mono_dap.engine.native.dwarf.types import Types
from mono_dap.engine.native.runtime import amd64
from mono_dap.engine.native.runtime.bodies import Body
from mono_dap.engine.native.runtime.memory import BadMemory
from mono_dap.engine.native.runtime.mono import Mono
from mono_dap.engine.native.runtime.reader import Reader
from mono_dap.symbols import SymbolError

_MACHINE = elf.Machine(amd64.ELF_MACHINE, amd64.DWARF_RETURN_ADDRESS, amd64.DWARF_DATA_ALIGNMENT)
_TABLE_ATTEMPTS = 20
_START_IT_SO = "start it as `MONO_DEBUG=gen-seq-points mono --debug=mdb-optimizations ...`."


class Snapshot(Struct, frozen=True):
    content: bytes
    functions: int
    with_lines: int
    with_variables: int
    notes: list[str]
    """What the file lacks, and how to get it."""


def take(pid: int, search_paths: tuple[str, ...]) -> Snapshot:
    with ExitStack() as files:
        try:
            process = linux.open_process(pid, files, may_be_traced=True)
            return _snapshot(Reader(Mono.started(process, process.runtime.machine), search_paths))
        except Disconnected:
            raise DebugError(f"Process {pid} ended while it was being read: try while it runs.") from None


def _snapshot(reader: Reader) -> Snapshot:
    bodies = _bodies(reader)
    reader.survey()  # After the tables, so that all their code has its module.
    reader.classes.generics = {}
    methods = [body for body in bodies if body.method and not body.method.wrapper]
    types = Types(reader, units.TYPES_ENTRY)
    functions: dict[Body, elf.Function] = {}
    described: dict[Body, tuple[Module, Subprogram]] = {}
    for body in bodies:
        with suppress(BadMemory):
            unwind = reader.unwinding.of(body)
            if found := _describe(reader, body, types):
                described[body] = found
            name = found[1].name if found else _bare_name(reader, body)
            functions[body] = elf.Function(name, body.start, body.size, unwind)
    sections = units.Sections(types.finish())

    # What was read of code that has been freed meanwhile may be anything.
    remaining = set(_bodies(reader))
    kept = [described[body] for body in described if body in remaining]
    groups = defaultdict(list)
    for module, code in kept:
        groups[code.rows[0].path if code.rows else f"<{module.name}>"].append(code)
    for name, group in groups.items():
        sections.add(name, group)
    listed = [function for body, function in functions.items() if body in remaining]
    with_lines = sum(bool(code.rows) for _, code in kept)
    return Snapshot(
        elf.write(_MACHINE, listed, sections.finish()),
        len(listed),
        with_lines,
        sum(bool(code.blocks or any(each.location for each in code.parameters)) for _, code in kept),
        _flag_notes(methods) + _module_notes(reader, methods),
    )


def _bodies(reader: Reader) -> list[Body]:
    """The runtime frees a JIT table when it has made a larger one, so a reading can fail."""
    for _ in range(_TABLE_ATTEMPTS):
        reader.code.invalidate()
        with suppress(BadMemory):
            return [body for body in reader.code.bodies() if body.is_jit_compiled and body.size]
    raise DebugError("The runtime's table of compiled code cannot be read: stop the process and try again.")


def _describe(reader: Reader, body: Body, types: Types) -> tuple[Module, Subprogram] | None:
    if body.method is None or body.method.wrapper:
        return None
    try:
        method = reader.classes.method_of(body.method)
        if method is not None:
            return method.module, subprograms.describe(body, method, types)
    except Disconnected:
        raise
    except DebugError, SymbolError:
        pass  # It still has a name, and can be unwound.
    return None


def _bare_name(reader: Reader, body: Body) -> str:
    """The name of code that has no metadata."""
    if body.method is None:
        return f"trampoline.{body.name}"
    owner = "?"
    with suppress(BadMemory, SymbolError):
        owner = type_name(reader.classes.type_of(body.method.klass))
    return f"{'wrapper.' if body.method.wrapper else ''}{owner}.{body.name}"


def _flag_notes(methods: list[Body]) -> list[str]:
    """The flags hold for the whole process, and leave their marks on its code."""
    keeps_variables = any(body.homes for body in methods)
    if not any(body.is_exact for body in methods):
        lacking = "MONO_DEBUG=gen-seq-points" + ("" if keeps_variables else " and --debug=mdb-optimizations")
        return [f"The process lacks {lacking}, so the file has no lines or variables: {_START_IT_SO}"]
    if not keeps_variables:
        return [f"The process lacks --debug=mdb-optimizations, so the file has no variables: {_START_IT_SO}"]
    return []


def _module_notes(reader: Reader, methods: list[Body]) -> list[str]:
    """Symbols are missed only for the program itself, since libraries seldom have any."""
    images = {body.method.image for body in methods if body.method}
    return [
        module.problem
        for image, module in reader.images.modules.items()
        if image in images
        and (module.assembly is None or (module.path or "").lower().endswith(".exe"))
        and module.symbols is None
        and module.problem
    ]
