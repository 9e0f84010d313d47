"""A runtime whose layout has been checked, and the ways to its global state."""

from collections.abc import Iterator
from contextlib import suppress

from mono_dap.engine.errors import DebugError
from mono_dap.engine.native.runtime import amd64, layout
from mono_dap.engine.native.runtime.memory import BadMemory, Memory, Target

MARKER_SYMBOL = "mono_get_root_domain"
"""A binary that exports this holds a runtime."""

_CODE_WINDOW = 192


class UnknownRuntime(DebugError):
    def __init__(self, detail: str) -> None:
        super().__init__(
            f"The native engine does not know this runtime ({detail}): use Mono 6.8 or 6.12 on x86-64,"
            ' or "engine": "soft".'
        )


class Mono:
    def __init__(self, target: Target, machine: int) -> None:
        """`machine` is the binary's ELF machine. Needs only its code, so the runtime may not have started."""
        if machine != amd64.ELF_MACHINE:
            raise UnknownRuntime("it is built for another CPU")
        self.memory = Memory(target)
        self._target = target
        for name, offset in layout.ACCESSORS.items():
            if amd64.accessor_offset(self.code_of(name)) != offset:
                raise UnknownRuntime(f"{name} shows another layout")
        self._root = self.variable(MARKER_SYMBOL, amd64.LOAD_GLOBAL_POINTER)
        self._domains = self.variable("mono_domain_get_by_id", amd64.LOAD_GLOBAL_POINTER)
        self._domain_count = self.variable("mono_domain_get_by_id", amd64.LOAD_GLOBAL_UINT16)

    @classmethod
    def started(cls, target: Target, machine: int) -> Mono:
        """The runtime of a process that we did not watch starting."""
        mono = cls(target, machine)
        if not mono.images():
            raise DebugError("Mono has not started in this process, or has shut down: try while it runs.")
        return mono

    def address_of(self, name: str) -> int:
        address = self._target.symbol(name)
        if address is None:
            raise UnknownRuntime(f"it does not export {name}")
        return address

    def code_of(self, name: str) -> bytes:
        """The start of an exported function."""
        return self.memory.read(self.address_of(name), _CODE_WINDOW)

    @property
    def root_domain(self) -> int:
        return self.memory.pointer(self._root)

    def domains(self) -> list[int]:
        root = self.root_domain
        if not root:
            return []
        count = self.memory.unsigned(self._domain_count, 2)
        domains = self.memory.pointers(self.memory.pointer(self._domains), count)
        if domains[:1] != [root]:
            raise BadMemory(self._domains)
        return [domain for domain in domains if domain]

    def images(self) -> list[int]:
        """Those of every domain's assemblies."""
        memory, images = self.memory, []
        for domain in self.domains():
            # The domain may be half made, or half freed.
            with suppress(BadMemory):
                nodes = memory.chain(memory.pointer(domain + layout.Domain.ASSEMBLIES), layout.List.NEXT)
                for assembly in map(memory.pointer, nodes):
                    image = memory.pointer(assembly + layout.Assembly.IMAGE)
                    if memory.pointer(image + layout.Image.ASSEMBLY) == assembly:
                        images.append(image)
        return list(dict.fromkeys(images))

    def private_globals(self) -> Iterator[tuple[int, int]]:
        """The address and value of each word of .bss that is set. Some tables have no other way to them."""
        start = -(-self.address_of("__bss_start") // 8) * 8
        words = self.memory.pointers(start, (self.address_of("_end") - start) // 8)
        return ((start + 8 * index, word) for index, word in enumerate(words) if word)

    def lookup(self, table: int, key: int) -> int | None:
        """The value for a pointer in one of the runtime's hash tables."""
        memory = self.memory
        count = memory.int32(table + layout.HashTable.BUCKET_COUNT) if table else 0
        if count > 0:
            bucket = memory.pointer(table + layout.HashTable.BUCKETS) + 8 * ((key & 0xFFFFFFFF) % count)
            for node in memory.chain(memory.pointer(bucket), layout.HashTable.NEXT):
                if memory.pointer(node) == key:
                    return memory.pointer(node + layout.HashTable.VALUE)
        return None

    def items(self, table: int) -> Iterator[tuple[int, int]]:
        """The keys and values of one of the runtime's hash tables."""
        memory, hashed = self.memory, layout.HashTable
        count = memory.int32(table + hashed.BUCKET_COUNT)
        for first in filter(None, memory.pointers(memory.pointer(table + hashed.BUCKETS), count)):
            for node in memory.chain(first, hashed.NEXT):
                key, value = memory.pointers(node, 2)
                yield key, value

    def debug_records(self, domain: int) -> int:
        """A domain's hash table from methods to their debug records. Null without --debug."""
        info = self.memory.pointer(domain + layout.Domain.DEBUG_INFO)
        return info and self.memory.pointer(info + layout.Domain.DEBUG_INFO_METHODS)

    def variable(self, function: str, load: bytes) -> int:
        """The address of the private variable that an exported function reads."""
        address = amd64.global_loaded(self.code_of(function), self.address_of(function), load)
        if address is None:
            raise UnknownRuntime(f"{function} has another shape")
        return address
