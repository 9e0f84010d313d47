"""The parts of the runtime reader, put together."""

from mono_dap.engine.modules import Module
from mono_dap.engine.native.runtime.classes import Classes
from mono_dap.engine.native.runtime.code import CodeMap
from mono_dap.engine.native.runtime.heap import Heap
from mono_dap.engine.native.runtime.images import Images
from mono_dap.engine.native.runtime.mono import Mono
from mono_dap.engine.native.runtime.threads import ManagedThreads
from mono_dap.engine.native.runtime.unwinding import UnwindPrograms
from mono_dap.engine.types import TypeSystem


class Reader:
    def __init__(self, mono: Mono, search_paths: tuple[str, ...], types: TypeSystem | None = None) -> None:
        """`types` is another engine's, whose modules are shared."""
        self.mono = mono
        self.memory = mono.memory
        self.types = types or TypeSystem()
        self.images = Images(mono.memory, self.types, search_paths, are_shared=types is not None)
        self.code = CodeMap(mono)
        self.unwinding = UnwindPrograms(mono)
        self.threads = ManagedThreads(mono)
        self.classes = Classes(mono.memory, self.types, self.images)
        self.heap = Heap(mono, self.classes, self.threads)

    def survey(self) -> tuple[list[Module], list[Module]]:
        """Without hooks, reads which modules have come and which have gone."""
        images = self.mono.images()
        self.code.precompiled.survey(images)
        added, removed = self.images.survey(images)
        if added or removed:
            self.classes.forget()
        return added, removed
