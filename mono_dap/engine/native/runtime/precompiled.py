"""Code that was compiled ahead of time. The JIT table lists only what the runtime has had to look up."""

from bisect import bisect_right
from contextlib import suppress
from functools import cached_property

from mono_dap.engine.native.runtime import layout
from mono_dap.engine.native.runtime.bodies import Body, Point, RuntimeMethod, decode_points
from mono_dap.engine.native.runtime.layout import AotMethod, AotModule, JitInfo
from mono_dap.engine.native.runtime.memory import BadMemory, MemoryCursor
from mono_dap.engine.native.runtime.mono import Mono

_FIRST_METHOD_TOKEN = 0x06000001


class _Cursor(MemoryCursor):
    def value(self) -> int:
        """A big-endian number whose first bits give its length."""
        first = self.byte()
        if first < 0x80:
            return first
        if first == 0xFF:
            return int.from_bytes(self.take(4), "big", signed=True)
        mask, more = (0x3F, 1) if first < 0xC0 else (0x1F, 3)
        return int.from_bytes(bytes([first & mask]) + self.take(more), "big")

    def skip(self, values: int) -> None:
        for _ in range(values):
            self.value()


class PrecompiledBody(Body):
    """`method` is None for a wrapper or an instantiation that the runtime has never named."""

    def __init__(self, mono: Mono, module: _Module, index: int, start: int, size: int) -> None:
        cursor = self._cursor = _Cursor(mono.memory, module.description(index))
        self._parts = parts = cursor.value()
        if parts & AotMethod.FROM_LLVM:
            raise BadMemory(start)
        self._unwind = module.unwind_programs + cursor.value()
        holes = cursor.value() if parts & AotMethod.HAS_HOLES else 0
        size = cursor.value() if parts & AotMethod.HAS_EPILOGUE_INFO else size
        for _ in range(cursor.value() if parts & AotMethod.HAS_CLAUSES else 0):
            kind, _, filter_or_length = cursor.value(), cursor.value(), cursor.value()
            cursor.take(0 if kind in AotMethod.CLAUSES_WITHOUT_CLASS else filter_or_length)
            cursor.skip(3)
        cursor.skip(3 * holes)
        self._epilogue = size
        if parts & AotMethod.HAS_EPILOGUE_INFO:
            cursor.skip(1)
            self._epilogue -= cursor.value()
        super().__init__(mono, mono.root_domain, 0, (0, start, 0, size, JitInfo.NOT_JIT_COMPILED, 0))
        self.method = module.method(index)

    @property
    def epilogue(self) -> int:
        return self._epilogue

    @property
    def unwind_program(self) -> bytes:
        cursor = _Cursor(self._memory, self._unwind)
        return cursor.take(cursor.value())

    @cached_property
    def _point_table(self) -> tuple[list[Point], bool]:
        cursor = self._cursor
        if not self._parts & AotMethod.HAS_POINTS:
            return [], False
        try:
            if self._parts & AotMethod.HAS_GENERIC_INFO:
                places = cursor.value()
                for index in range(places):
                    is_register = cursor.value()
                    cursor.skip(2 + (not is_register) + (index > 0))
                cursor.skip(0 if places else 3)
                cursor.take(cursor.value())
                cursor.skip(1)
            has_debug_data = bool(cursor.uleb())
            return decode_points(cursor.take(cursor.uleb()), has_debug_data, self.start), has_debug_data
        except BadMemory:
            return [], False


class _Module:
    def __init__(self, mono: Mono, image: int, address: int) -> None:
        self._mono = mono
        self._memory = memory = mono.memory
        self._image = image
        self._address = address
        if self._member(AotModule.ASSEMBLY) != memory.pointer(image + layout.Image.ASSEMBLY):
            raise BadMemory(address)
        self.code = range(*memory.pointers(address + AotModule.CODE_BOUNDS, 2))
        self.unwind_programs = self._member(AotModule.UNWIND_PROGRAMS)
        self._descriptions = self._member(AotModule.DESCRIPTION_OFFSETS)
        self._bodies: dict[int, PrecompiledBody] = {}

    def find(self, address: int) -> PrecompiledBody | None:
        unordered, starts = self._starts
        position = bisect_right(starts, address)
        start = starts[position - 1]
        if start not in self.code:
            return None
        if start not in self._bodies:
            size = min(starts[position], self.code.stop) - start
            self._bodies[start] = PrecompiledBody(self._mono, self, unordered.index(start), start, size)
        body = self._bodies[start]
        return body if address < start + body.size else None

    def method(self, index: int) -> RuntimeMethod | None:
        """Methods are numbered by their rows in the metadata. Wrappers and instantiations follow."""
        extras = self._member(AotModule.EXTRA_INDEXES)
        if not self._memory.int32(extras) or index < self._memory.int32(extras + 4):
            return RuntimeMethod(0, 0, self._image, _FIRST_METHOD_TOKEN + index, 0, False, False)
        address = self._mono.lookup(self._member(AotModule.EXTRA_METHODS), index)
        return RuntimeMethod.read(self._memory, address) if address else None

    def description(self, index: int) -> int:
        """Where a method's record is. The offsets are in groups, each stored as differences."""
        memory, table, header = self._memory, self._descriptions, AotModule.OFFSETS_HEADER
        _, group_size, groups, width = header.unpack(memory.read(table, header.size))
        if not 0 < group_size <= AotModule.MAX_GROUP:
            raise BadMemory(table)
        group, within = divmod(index, group_size)
        entries = table + header.size
        cursor = _Cursor(memory, entries + width * groups + memory.unsigned(entries + width * group, width))
        return self._member(AotModule.BLOB) + sum(cursor.value() for _ in range(within + 1))

    @cached_property
    def _starts(self) -> tuple[list[int], list[int]]:
        """Each method's code, by its number and by address."""
        starts = self._memory.pointers(
            self._member(AotModule.METHODS), self._memory.int32(self._descriptions)
        )
        return starts, sorted([0, *starts, self.code.stop])

    def _member(self, offset: int) -> int:
        return self._memory.pointer(self._address + offset)


class Precompiled:
    def __init__(self, mono: Mono) -> None:
        self._mono = mono
        self._modules: dict[int, _Module] = {}

    def survey(self, images: list[int]) -> None:
        known, self._modules = self._modules, {}
        for image in images:
            with suppress(BadMemory):
                if address := self._mono.memory.pointer(image + layout.Image.AOT_MODULE):
                    self._modules[address] = known.get(address) or _Module(self._mono, image, address)

    def find(self, address: int) -> PrecompiledBody | None:
        for module in self._modules.values():
            if address in module.code:
                with suppress(BadMemory):
                    return module.find(address)
        return None
