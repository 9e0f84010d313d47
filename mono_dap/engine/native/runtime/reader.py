"""The parts of the runtime reader, put together."""

from mono_dap.engine.native.runtime.classes import Classes
from mono_dap.engine.native.runtime.code import CodeMap
from mono_dap.engine.native.runtime.heap import Heap
from mono_dap.engine.native.runtime.images import Images
from mono_dap.engine.native.runtime.mono import Mono
from mono_dap.engine.native.runtime.threads import ManagedThreads
from mono_dap.engine.native.runtime.unwinding import UnwindPrograms
from mono_dap.engine.types import TypeSystem


class Reader:
    def __init__(self, mono: Mono, search_paths: tuple[str, ...]) -> None:
        self.mono = mono
        self.memory = mono.memory
        self.types = TypeSystem()
        self.images = Images(mono.memory, self.types, search_paths)
        self.code = CodeMap(mono)
        self.unwinding = UnwindPrograms(mono)
        self.threads = ManagedThreads(mono)
        self.classes = Classes(mono.memory, self.types, self.images)
        self.heap = Heap(mono, self.classes, self.threads)
