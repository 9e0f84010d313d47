"""Every thread's whole stack, of a live process or a core file, with no native debugger."""

from contextlib import ExitStack, suppress

from msgspec import Struct

from mono_dap.engine.interface import ForeignFrame, Frame, ManagedFrame
from mono_dap.engine.native import activations, linux
from mono_dap.engine.native.libraries import Libraries
from mono_dap.engine.native.runtime import layout
from mono_dap.engine.native.runtime.bodies import Body
from mono_dap.engine.native.runtime.memory import BadMemory
from mono_dap.engine.native.runtime.mono import Mono
from mono_dap.engine.native.runtime.reader import Reader
from mono_dap.engine.native.unwinder import Load, Walked, Walker
lazy from mono_dap.engine.native import snapshot
lazy from mono_dap.engine.native.core_file import CoreFile
lazy from mono_dap.engine.native.crashes import find_crash


class ThreadStack(Struct):
    """Frames belong to no particular thread, so that equal stacks compare equal."""

    id: int
    name: str | None
    frames: tuple[Frame, ...]
    problem: str | None = None
    crash: str | None = None


def of_process(pid: int, search_paths: tuple[str, ...], files: ExitStack) -> list[ThreadStack]:
    process = linux.open_process(pid, files)
    reader = Reader(Mono.started(process, process.runtime.machine), search_paths)

    def read_code() -> int:
        reader.code.invalidate()
        return reader.code.version

    # Reading the JIT tables now leaves only their changes for the pause.
    with suppress(BadMemory):
        read_code()
    copies = snapshot.take(process, read_code)
    dump = _Dump(process, reader, list(copies))
    stacks = []
    for thread, copy in copies.items():
        if copy is None:
            stack = ThreadStack(thread, None, (), "The thread would not stop: it waits inside the kernel.")
        else:
            stack = dump.stack(thread, *dump.walker.walk(copy.registers, copy.load), copy.load)
        stack.name = stack.name or linux.thread_name(pid, thread)
        stacks.append(stack)
    return stacks


def of_core(path: str, search_paths: tuple[str, ...], files: ExitStack) -> list[ThreadStack]:
    core = CoreFile(path, search_paths, files)
    reader = Reader(Mono.started(core, core.runtime.machine), search_paths)
    dump, load = _Dump(core, reader, [thread.id for thread in core.threads]), reader.memory.pointer
    stacks = []
    for thread in core.threads:
        frames, is_whole = dump.walker.walk(thread.registers, load)
        crash = find_crash(core, frames) if thread is core.threads[0] else None
        stacks.append(dump.stack(thread.id, frames[crash.level if crash else 0 :], is_whole, load))
        stacks[-1].crash = crash.description if crash else None
    return sorted(stacks, key=lambda stack: (not stack.crash, stack.id))


class _Dump:
    def __init__(self, process: linux.Process, reader: Reader, threads: list[int]) -> None:
        reader.survey()
        self._reader = reader
        self._libraries = Libraries(process)
        self.walker = Walker(reader, self._libraries)
        self._frames: dict[tuple[int, int | None], Frame | None] = {}
        self._names: dict[int, str | None] = {}
        with suppress(BadMemory):
            for thread, record in reader.threads.records(set(threads)).items():
                self._names[thread] = reader.threads.name(record)

    def stack(self, thread: int, walked: list[Walked], is_whole: bool, load: Load) -> ThreadStack:
        frames = []
        for each in walked:
            body, context = self._reader.code.find(each.within), None
            if body and body.context and body.position(each.within)[1]:
                context = activations.generic_context(body, each.named_registers(), load)
            if (key := (each.within, context)) not in self._frames:
                self._frames[key] = self._compiled(body, each, context) if body else self._native(each)
            frames.append(self._frames[key])
        problem = None if is_whole else "The stack cannot be followed beyond this frame."
        return ThreadStack(thread, self._names.get(thread), tuple(filter(None, frames)), problem)

    def _compiled(self, body: Body, walked: Walked, context: int | None) -> Frame | None:
        if method := activations.method_of(self._reader, body, context):
            caveat = activations.caveat(body, method, of_variables=False)
            return ManagedFrame(0, 0, method, body.position(walked.within)[0], walked.address, caveat)
        if body.method and body.method.wrapper in (0, layout.Method.EMITTED_WRAPPER):
            name = activations.name_without_metadata(self._reader, body, walked.within)
            return ForeignFrame(0, 0, name, walked.address)
        # An internal call's wrapper bears the only name that a stripped runtime has for what it is doing.
        if body.method and body.method.wrapper == layout.Method.NATIVE_CALL_WRAPPER:
            return ForeignFrame(0, 0, f"[native call] {body.name}", walked.address)
        return None

    def _native(self, walked: Walked) -> Frame:
        library = self._libraries.at(walked.within)
        if library is None:
            return ForeignFrame(0, 0, f"{walked.address:#x}", walked.address)
        name = library.function(walked.within) or f"{walked.address - library.start:#x}"
        return ForeignFrame(0, 0, name, walked.address, library.path)
