"""The runtime's record of each managed thread."""

from collections.abc import Collection
from contextlib import suppress

from mono_dap.engine.native.runtime import amd64
from mono_dap.engine.native.runtime.layout import Thread, ThreadTable
from mono_dap.engine.native.runtime.memory import BadMemory
from mono_dap.engine.native.runtime.mono import Mono

_PTHREAD_PREFIX = 0x400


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
        records = {}
        for pthread, record in zip(keys, values, strict=True):
            with suppress(BadMemory):
                if pthread and record and (kernel_id := self._kernel_id(pthread, kernel_ids)):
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

    def _kernel_id(self, pthread: int, kernel_ids: Collection[int]) -> int | None:
        # Where a pthread_t holds the kernel's id is the C library's secret, so it is learnt by looking.
        if self._id_offset is None:
            words = memoryview(self._memory.read(pthread, _PTHREAD_PREFIX)).cast("I")
            self._id_offset = next((4 * n for n, word in enumerate(words) if word in kernel_ids), None)
        kernel_id = None if self._id_offset is None else self._memory.int32(pthread + self._id_offset)
        return kernel_id if kernel_id in kernel_ids else None

    def _find_table(self) -> int | None:
        """The table is private to the runtime, but carries a label."""
        for _, word in self._mono.private_globals():
            if word % 8 == 0:
                with suppress(BadMemory):
                    label = self._memory.pointer(word + ThreadTable.LABEL)
                    if self._memory.read(label, len(ThreadTable.LABEL_TEXT)) == ThreadTable.LABEL_TEXT:
                        return word
        return None
