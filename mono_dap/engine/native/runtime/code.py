"""The compiled code of every AppDomain, by address and by method."""

from bisect import bisect_right
from collections.abc import Collection, Iterator
from contextlib import suppress

from mono_dap.engine.native.runtime import amd64, layout
from mono_dap.engine.native.runtime.bodies import Body, RuntimeMethod, entry_of_new_code
from mono_dap.engine.native.runtime.layout import JitInfo, JitTable
from mono_dap.engine.native.runtime.memory import MAX_CHAIN, BadMemory
from mono_dap.engine.native.runtime.mono import Mono
from mono_dap.engine.native.runtime.precompiled import Precompiled


class CodeMap:
    """A copy of the JIT tables. Bringing it up to date decodes only the chunks that have changed."""

    def __init__(self, mono: Mono) -> None:
        self._mono = mono
        self.precompiled = Precompiled(mono)
        self._chunks: dict[tuple[int, bytes], list[Body]] = {}
        self._known: dict[tuple[int, ...], Body] = {}
        self._ordered: list[Body] = []
        self._starts: list[int] = []
        self._by_image: dict[int, dict[int, list[Body]]] = {}
        self._changed: set[tuple[int, int]] = set()
        self._stale = True
        self._version = 0
        self._freed: set[int] = set()

    def invalidate(self) -> None:
        """The process has run."""
        self._stale = True

    def note_domain(self, domain: int, *, alive: bool) -> None:
        """The runtime still lists a domain while it frees its tables, and may reuse its address."""
        (self._freed.discard if alive else self._freed.add)(domain)
        if not alive:
            self._stale = True
            self._refresh()

    def domains(self) -> set[int]:
        return set(self._mono.domains()) - self._freed

    def find(self, address: int) -> Body | None:
        self._refresh()
        index = bisect_right(self._starts, address)
        body = self._ordered[index - 1] if index else None
        body = body if body and address < body.start + body.size else None
        if body and (body.is_jit_compiled or body.homes):
            return body
        precompiled = self.precompiled.find(address)
        return precompiled if precompiled and precompiled.method else body

    def bodies(self) -> list[Body]:
        """All of them, in the order of their addresses."""
        self._refresh()
        return self._ordered

    def methods_of(self, image: int) -> dict[int, list[Body]]:
        """The bodies of an image's own methods, by token."""
        self._refresh()
        return self._by_image.get(image, {})

    def trampoline(self, name: str) -> int | None:
        """Where one of the runtime's named stubs starts, once it is listed."""
        self._refresh()
        return next((body.start for body in self._ordered if not body.method and body.name == name), None)

    def holds(self, body: Body) -> bool:
        """Whether the code is still there. That of emitted methods and of unloaded domains is freed."""
        self._refresh()
        return self._known.get(body.header) is body

    @property
    def version(self) -> int:
        """Changes whenever code or a domain comes or goes."""
        self._refresh()
        return self._version

    def take_changed(self) -> set[tuple[int, int]]:
        """The methods, as (image, token), that have gained or lost code since the last call."""
        self._refresh()
        changed, self._changed = self._changed, set()
        return changed

    def unlisted(self, methods: Collection[tuple[int, int]]) -> Iterator[tuple[amd64.Site, int]]:
        """The entry and domain of code for these methods, as (image, token), that the JIT is finishing.

        Such code has its debug record already, but is not in the JIT table yet.
        """
        self._refresh()
        memory = self._mono.memory
        listed = {(body.domain, body.header[0]) for body in self._ordered}
        for domain in self.domains():
            with suppress(BadMemory):
                for address, record in self._mono.items(self._mono.debug_records(domain)):
                    if (domain, address) in listed:
                        continue
                    method = RuntimeMethod.read(memory, address)
                    wanted = not method.wrapper and (method.image, method.token) in methods
                    if wanted and (site := entry_of_new_code(memory, record)):
                        yield site, domain

    def _refresh(self) -> None:
        if not self._stale:
            return
        keys = []
        for domain in self.domains():
            try:
                keys += [(domain, entries) for entries in self._read_chunks(domain)]
            except BadMemory:
                # Any other domain may be half made, or half freed.
                if domain == self._mono.root_domain:
                    raise
        self._stale = False
        if keys == list(self._chunks):
            return
        self._chunks = {key: self._chunks.get(key) or self._decode(*key) for key in keys}
        known = {body.header: body for chunk in self._chunks.values() for body in chunk}
        for header in self._known.keys() - known.keys():
            self._index(self._known[header], present=False)
        for header in known.keys() - self._known.keys():
            self._index(known[header], present=True)
        self._known = known
        self._version += 1
        self._ordered = sorted(known.values(), key=lambda body: body.start)
        self._starts = [body.start for body in self._ordered]

    def _index(self, body: Body, *, present: bool) -> None:
        if body.method and not body.method.wrapper:
            bodies = self._by_image.setdefault(body.method.image, {}).setdefault(body.method.token, [])
            (bodies.append if present else bodies.remove)(body)
            self._changed.add((body.method.image, body.method.token))

    def _read_chunks(self, domain: int) -> Iterator[bytes]:
        memory = self._mono.memory
        table = memory.pointer(domain + layout.Domain.JIT_TABLE)
        count = memory.int32(table + JitTable.CHUNK_COUNT)
        if memory.pointer(table + JitTable.DOMAIN) != domain or not 0 < count <= MAX_CHAIN:
            raise BadMemory(table)
        for chunk in memory.pointers(table + JitTable.CHUNKS, count):
            length = min(memory.unsigned(chunk + JitTable.CHUNK_LENGTH, 4), JitTable.CHUNK_CAPACITY)
            yield memory.read(chunk + JitTable.CHUNK_ENTRIES, 8 * length)

    def _decode(self, domain: int, entries: bytes) -> list[Body]:
        bodies = []
        for address in memoryview(entries).cast("Q"):
            # An entry with no method marks freed code. One that is corrupt must not hide the others.
            with suppress(BadMemory):
                header = JitInfo.HEADER.unpack(self._mono.memory.read(address, JitInfo.HEADER.size))
                if header[0]:
                    bodies.append(self._known.get(header) or Body(self._mono, domain, address, header))
        return bodies
