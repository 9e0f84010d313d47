"""One piece of compiled code: which method it is, its sequence points and where its variables live."""

from bisect import bisect_left, bisect_right
from contextlib import suppress
from functools import cached_property

from msgspec import Struct

from mono_dap.engine.native.runtime import amd64, layout
from mono_dap.engine.native.runtime.layout import DebugRecord, JitInfo, SequencePoints
from mono_dap.engine.native.runtime.memory import BadMemory, Cursor, Memory, MemoryCursor
from mono_dap.engine.native.runtime.mono import Mono

PROLOGUE = -1
"""The IL offset of the point at a method's entry."""


class RuntimeMethod(Struct, frozen=True):
    """Precompiled code can run without the runtime's record of it, and then has only an image and a token."""

    address: int
    klass: int
    image: int
    token: int
    wrapper: int
    """Zero for a method that comes from metadata."""
    is_static: bool
    is_generic: bool

    @classmethod
    def read(cls, memory: Memory, address: int) -> RuntimeMethod:
        header = layout.Method.HEADER
        attributes, token, klass, kind, bits = header.unpack(memory.read(address, header.size))
        return cls(
            address,
            klass,
            memory.pointer(klass + layout.Class.IMAGE),
            token,
            kind >> layout.Method.WRAPPER_SHIFT & layout.Method.WRAPPER_MASK,
            bool(attributes & layout.Method.STATIC),
            bool(bits & layout.Method.INFLATED),
        )


class Point(Struct, frozen=True):
    """One of the runtime's sequence points."""

    il_offset: int
    native_offset: int
    mid_statement: bool
    """The IL stack is not empty, as after a call inside an expression."""


class Home(Struct, frozen=True):
    """Where a variable is: in a register, at an offset from one, or behind a pointer that is there."""

    register: str
    offset: int | None = None
    indirect: bool = False


class Homes(Struct, frozen=True):
    """None stands for a variable that the JIT gave no place."""

    this: list[Home | None]
    arguments: list[Home | None]
    locals: list[Home | None]


class Record(Struct, frozen=True):
    """What a runtime with --debug notes of a body."""

    instructions: list[tuple[int, int]]
    """Pairs of IL offset and native offset."""
    homes: Homes | None
    """None unless the runtime ran with mdb-optimizations."""


def decode_points(data: bytes, has_debug_data: bool, address: int) -> list[Point]:
    """The points that have code, in the order of that code."""
    cursor = Cursor(data, address)
    points = []
    il_offset = native_offset = flags = 0
    while not cursor.at_end:
        il_offset += cursor.zigzag()
        native_offset += cursor.zigzag()
        if has_debug_data:
            flags = cursor.uleb()
            for _ in range(cursor.uleb()):
                cursor.uleb()
        if native_offset >= 0:
            points.append(Point(il_offset, native_offset, bool(flags & SequencePoints.NONEMPTY_STACK)))
    return sorted(points, key=lambda point: point.native_offset)


def decode_record(cursor: Cursor) -> Record:
    def home() -> Home | None:
        mode, register = divmod(cursor.uleb(), 1 << DebugRecord.MODE_SHIFT)
        offset = cursor.sleb()
        for _ in ("size", "scope start", "scope end"):
            cursor.uleb()
        cursor.take(8)  # A local's type is freed after the compile, so types come from metadata.
        if register >= len(amd64.REGISTERS):
            return None
        if mode == DebugRecord.IN_REGISTER:
            return Home(amd64.REGISTERS[register])
        if mode == DebugRecord.AT_OFFSET or mode in DebugRecord.BEHIND_POINTER:
            return Home(amd64.REGISTERS[register], offset, mode != DebugRecord.AT_OFFSET)
        return None

    for _ in ("prologue end", "epilogue start"):
        cursor.uleb()
    offsets = cursor.slebs(2 * cursor.uleb())
    instructions = list(zip(offsets[::2], offsets[1::2], strict=True))
    if not cursor.uleb():
        return Record(instructions, None)
    this, arguments, local = ([home() for _ in range(cursor.uleb())] for _ in range(3))
    return Record(instructions, Homes(this, arguments, local))


def entry_of_new_code(memory: Memory, record: int) -> amd64.Site | None:
    """The entry of a method that is not in the JIT table yet, from the record that the JIT announces."""
    start = memory.pointer(record + DebugRecord.CODE_START)
    return amd64.entry_site(memory.read(start, memory.unsigned(record + DebugRecord.CODE_SIZE, 4)), start)


class Body:
    """An entry of a JIT table. A generic method has one for each instantiation that shares no code."""

    def __init__(self, mono: Mono, domain: int, address: int, header: tuple[int, ...]) -> None:
        self._mono = mono
        self._memory = mono.memory
        self._address = address
        self.domain = domain
        self.header = header
        """The members of the entry, which never change, and tell it from all others."""
        method, self.start, self.unwind_index, self.size, self._flags, self._points = header
        is_stub = self._flags & JitInfo.IS_TRAMPOLINE
        self.method = None if is_stub or not method else RuntimeMethod.read(self._memory, method)
        self.is_jit_compiled = not self._flags & JitInfo.NOT_JIT_COMPILED

    @cached_property
    def name(self) -> str:
        member = layout.Method.NAME if self.method else JitInfo.TRAMPOLINE_NAME
        # A method's name is in its assembly's file, which a core file lacks.
        with suppress(BadMemory):
            return self._memory.text(self._memory.pointer(self.header[0] + member)) or "trampoline"
        return f"{self.method.token:#010x}" if self.method else "trampoline"

    @property
    def points(self) -> list[Point]:
        return self._point_table[0]

    @property
    def is_exact(self) -> bool:
        """Whether every statement has its point, as with gen-seq-points."""
        return self._point_table[1]

    @cached_property
    def _point_table(self) -> tuple[list[Point], bool]:
        if not self._points:
            return [], False
        # A compile that lost a race to another of the same method stays listed, with its points freed.
        try:
            cursor = MemoryCursor(self._memory, self._points)
            header = cursor.uleb()
            if header & SequencePoints.INLINE:
                data = cursor.take(header >> 2)
            else:
                data = self._memory.read(int.from_bytes(cursor.take(8), "little"), header >> 2)
            has_debug_data = bool(header & SequencePoints.HAS_DEBUG_DATA)
            return decode_points(data, has_debug_data, self._points), has_debug_data
        except BadMemory:
            return [], False

    @cached_property
    def entry(self) -> amd64.Site | None:
        return amd64.entry_site(self._memory.read(self.start, self.size), self.start)

    @cached_property
    def stops(self) -> dict[int, tuple[Point, amd64.Site]]:
        """For each IL offset, the one place at which to stop there.

        The point after a call, or at the start of a handler, can share its offset with the statement
        that follows. It runs into that one, so leaving it out avoids stopping twice. The last
        statement's offset can come up again in the epilogue, which every return passes.
        """
        code = self._memory.read(self.start, self.size)
        stops = {}
        for point in sorted(self.points, key=lambda point: (not point.mid_statement, -point.native_offset)):
            site = amd64.site_at(code, self.start, point.native_offset)
            if site and point.il_offset not in (PROLOGUE, SequencePoints.EXIT_OFFSET):
                stops[point.il_offset] = (point, site)
        return stops

    @cached_property
    def _sites(self) -> list[amd64.Site]:
        found = amd64.all_sites(self._memory.read(self.start, self.size), self.start)
        return [*found, *(site for _, site in self.stops.values())]

    def site_around(self, address: int) -> amd64.Site | None:
        """Also one that is no stop of ours: Mono's agent writes to those too."""
        return next((site for site in self._sites if site.start <= address < site.after), None)

    def site(self, il_offset: int) -> amd64.Site | None:
        """Where a breakpoint at an IL offset, or at `PROLOGUE`, goes."""
        if il_offset == PROLOGUE:
            return self.entry
        stop = self.stops.get(il_offset)
        return stop[1] if stop else None

    def position(self, address: int) -> tuple[int, bool]:
        """The IL offset last reached at an address, and whether the variables are in their homes there."""
        if not self.is_exact:
            return self._rough_position(address - self.start)
        count = bisect_right(self._beginnings, address - self.start)
        for index in reversed(range(count)):
            if self.points[index].il_offset != SequencePoints.EXIT_OFFSET:
                return self.points[index].il_offset, index == count - 1
        return PROLOGUE, False

    def spans(self) -> list[tuple[int, int, Point]]:
        """The addresses at which each point's code begins and ends."""
        edges = [self.start + min(offset, self.size) for offset in (*self._beginnings, self.size)]
        return list(zip(edges, edges[1:], self.points, strict=False))

    def _rough_position(self, offset: int) -> tuple[int, bool]:
        known = (*self._record.instructions, *((each.il_offset, each.native_offset) for each in self.points))
        passed = [
            (native, il) for il, native in known if native <= offset and 0 <= il < SequencePoints.EXIT_OFFSET
        ]
        return (max(passed)[1], offset < self.epilogue) if passed else (PROLOGUE, False)

    @cached_property
    def _beginnings(self) -> list[int]:
        """Where each point's code begins. At a jump's target, the runtime's checks come first."""
        offsets = [point.native_offset for point in self.points]
        beginnings = offsets.copy()
        for il_offset, native_offset in self._record.instructions:
            index = bisect_left(offsets, native_offset)
            if 0 < index < len(offsets) and self.points[index].il_offset == il_offset:
                beginnings[index] = min(beginnings[index], native_offset)
        return beginnings

    @property
    def homes(self) -> Homes | None:
        return self._record.homes

    @cached_property
    def _record(self) -> Record:
        memory = self._memory
        with suppress(BadMemory):
            table = self._mono.debug_records(self.domain)
            record = self.method and self._mono.lookup(table, self.method.address)
            if record and memory.pointer(record + DebugRecord.CODE_START) == self.start:
                return decode_record(MemoryCursor(memory, record + DebugRecord.DATA))
        return Record([], None)

    @cached_property
    def context(self) -> Home | None:
        """In shared generic code, where the frame keeps what tells its instantiation."""
        if not self._flags & JitInfo.HAS_GENERIC_INFO:
            return None
        info = JitInfo.GENERIC_INFO
        offset, register, flags = info.unpack(self._memory.read(self._after_clauses, info.size))
        if register >= len(amd64.REGISTERS):
            raise BadMemory(self._address)
        return Home(amd64.REGISTERS[register], None if flags & JitInfo.CONTEXT_IN_REGISTER else offset)

    @property
    def epilogue(self) -> int:
        """The offset at which the code starts to take its frame down."""
        if not self._flags & JitInfo.HAS_EPILOGUE_INFO:
            return self.size
        address = self._after_clauses
        if self._flags & JitInfo.HAS_GENERIC_INFO:
            address += JitInfo.GENERIC_INFO.size
        if self._flags & JitInfo.HAS_HOLES:
            address += JitInfo.HOLES_HEADER_SIZE + JitInfo.HOLE_SIZE * self._memory.unsigned(address, 2)
        return self.size - self._memory.unsigned(address + JitInfo.EPILOGUE_SIZE, 4)

    @property
    def _after_clauses(self) -> int:
        clauses = self._flags & JitInfo.CLAUSE_COUNT_MASK
        return self._address + JitInfo.HEADER.size + JitInfo.CLAUSE_SIZE * clauses
