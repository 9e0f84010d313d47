"""The runtime's record of each managed thread."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Set
from contextlib import suppress
from itertools import islice

from mono_dap.engine.native.runtime import amd64
from mono_dap.engine.native.runtime.layout import Thread, ThreadTable
from mono_dap.engine.native.runtime.memory import BadMemory
from mono_dap.engine.native.runtime.mono import Mono

_PTHREAD_PREFIX = 0x400
_PTHREADS_COMPARED = 8


class ManagedThreads:
    def __init__(self, mono: Mono) -> None:
        self._mono = mono
        self._memory = mono.memory
        self._table: int | None = None
        self._id_offset: int | None = None

    def records(self, kernel_ids: Collection[int]) -> dict[int, int]:
        """The record of each of these threads that has one."""
        memory = self._memory
        self._table = table = self._table or self._find_table()
        if table is None:
            return {}
        size = memory.int32(table + ThreadTable.SIZE)
        keys = memory.pointers(memory.pointer(table + ThreadTable.KEYS), size)
        values = memory.pointers(memory.pointer(table + ThreadTable.VALUES), size)
        entries = {
            pthread: record for pthread, record in zip(keys, values, strict=True) if pthread and record
        }
        known, records = set(kernel_ids), {}
        offset = self._id_offset or self._find_id_offset(entries, known)
        for pthread, record in entries.items():
            with suppress(BadMemory):
                if offset and (kernel_id := memory.int32(pthread + offset)) in known:
                    records[kernel_id] = record
        return records

    def name(self, record: int) -> str | None:
        return self._memory.text(self._memory.pointer(record + Thread.NAME)) or None

    def static_address(self, record: int, place: int) -> int | None:
        """Where a thread keeps the thread-static field that its domain has put at `place`."""
        variant = amd64.thread_name_length_offset(self._mono.code_of("mono_thread_get_name_utf8"))
        member = Thread.STATIC_DATA_BY_NAME_LENGTH.get(variant or 0)
        if member is None or place & Thread.CONTEXT_STATIC:
            return None
        offset, index = divmod(place, 1 << Thread.STATIC_BLOCK_BITS)
        blocks = self._memory.pointer(record + member)
        block = blocks and self._memory.pointer(blocks + 8 * index)
        return block + offset if block else None

    def _find_id_offset(self, pthreads: Iterable[int], kernel_ids: Set[int]) -> int | None:
        """Where a pthread_t holds the kernel's id is the C library's secret, so it is learnt by looking.

        A flag or half a pointer can equal an id by chance, but not a different id in each thread.
        """
        found: defaultdict[int, set[int]] = defaultdict(set)
        for pthread in islice(pthreads, _PTHREADS_COMPARED):
            with suppress(BadMemory):
                words = memoryview(self._memory.read(pthread, _PTHREAD_PREFIX)).cast("I")
                for index in range(0, len(words), 2):
                    if words[index] in kernel_ids:
                        found[4 * index].add(words[index])
        offset = max(found, key=lambda each: len(found[each]), default=None)
        if offset and len(found[offset]) > 1:
            self._id_offset = offset
        return offset

    def _find_table(self) -> int | None:
        """The table is private to the runtime, but carries a label."""
        for _, word in self._mono.private_globals():
            if word % 8 == 0:
                with suppress(BadMemory):
                    label = self._memory.pointer(word + ThreadTable.LABEL)
                    if self._memory.read(label, len(ThreadTable.LABEL_TEXT)) == ThreadTable.LABEL_TEXT:
                        return word
        return None
