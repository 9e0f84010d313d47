"""Damage to a core file: each kind gives bytes to write, by their offset in the file."""

import os
import struct
from contextlib import ExitStack, contextmanager
from unittest.mock import patch

from elftools.elf.elffile import ELFFile

from mono_dap.engine.native import dumping
from mono_dap.engine.native.core_file import CoreFile
from mono_dap.engine.native.libraries import Libraries
from mono_dap.engine.native.runtime import amd64
from mono_dap.engine.native.runtime.mono import Mono
from mono_dap.engine.native.runtime.reader import Reader
from mono_dap.engine.native.unwinder import Walker

KINDS = ("header", "segments", "notes", "registers", "stack", "cycle", "memory")
SEGMENT_SIZE = 56


def word(value, size=8):
    return (value % (1 << 8 * size)).to_bytes(size, "little")


class Anatomy:
    """Where things are in a sound core."""

    def __init__(self, path):
        self.path = path
        with ExitStack() as files:
            elf = ELFFile(files.enter_context(path.open("rb")))
            self.table = elf["e_phoff"]
            self.segments = [each.header for each in elf.iter_segments()]
            self.notes = [note for each in elf.iter_segments("PT_NOTE") for note in each.iter_notes()]
            core = CoreFile(str(path), (), files)
            self.threads = core.threads
            reader = Reader(Mono.started(core, core.runtime.machine), ())
            reader.survey()
            walker, self.walks = Walker(reader, Libraries(core)), []
            for thread in core.threads:
                loaded = []

                def load(address, loaded=loaded):
                    loaded.append(address)
                    return reader.memory.pointer(address)

                self.walks.append((walker.walk(thread.registers, load)[0], loaded))
            with patch.object(CoreFile, "read", autospec=True, side_effect=CoreFile.read) as read:
                dumping.of_core(str(path), (), files)
            self.reads = list(dict.fromkeys(call.args[1:] for call in read.call_args_list))

    def offset(self, address):
        for each in self.segments:
            if each.p_type == "PT_LOAD" and 0 <= address - each.p_vaddr < each.p_filesz:
                return each.p_offset + address - each.p_vaddr
        return None

    def note(self, kind):
        return next(note for note in self.notes if note.n_type == kind)

    def at(self, offset, size):
        with self.path.open("rb") as file:
            return os.pread(file.fileno(), size, offset)

    @contextmanager
    def damaged(self, patches):
        old = {offset: self.at(offset, len(data)) for offset, data in patches.items() if offset is not None}
        with self.path.open("r+b") as file:
            try:
                for offset in old:
                    os.pwrite(file.fileno(), patches[offset], offset)
                yield self.path
            finally:
                for offset, data in old.items():
                    os.pwrite(file.fileno(), data, offset)

    def damage(self, kind, chance):
        return dict(
            getattr(self, f"_{kind}")(chance)
            for _ in range(chance.choice([1, 2, 6]) * (20 if kind == "memory" else 1))
        )

    def _spoil(self, chance, offset, size, plausible=()):
        old = int.from_bytes(self.at(offset or 0, size), "little")
        top = 1 << 8 * size
        wild = chance.choice([0, 1, top // 2 - 1, top // 2, top - 1, chance.randrange(top)])
        near = old + chance.choice([-4096, -8, -1, 1, 8, 4096])
        values = [wild, near, old ^ 1 << chance.randrange(8 * size)]
        return offset, word(chance.choice(plausible if plausible and chance.random() < 0.6 else values), size)

    def _addresses(self, chance):
        frames, loaded = chance.choice(self.walks)
        return [*loaded, *(frame.address for frame in (*frames, *self.walks[0][0]))]

    def _header(self, chance):
        fields = [
            (4, 1),
            (5, 1),
            (7, 1),
            (16, 2),
            (18, 2),
            (32, 8),
            (40, 8),
            (54, 2),
            (56, 2),
            (58, 2),
            (62, 2),
        ]
        return self._spoil(chance, *chance.choice(fields))

    def _segments(self, chance):
        used = self.offset(chance.choice(self.reads)[0]) or 0
        holders = [n for n, each in enumerate(self.segments) if 0 <= used - each.p_offset < each.p_filesz]
        index = chance.choice([0, chance.randrange(len(self.segments)), *holders * 2])
        field, size = chance.choice([(0, 4), (4, 4), (8, 8), (16, 8), (32, 8), (40, 8)])
        kinds = range(8) if field == 0 else ()
        return self._spoil(chance, self.table + SEGMENT_SIZE * index + field, size, kinds)

    def _notes(self, chance):
        note = chance.choice([chance.choice(self.notes), self.note("NT_FILE"), chance.choice(self.notes[:6])])
        start = note.n_offset + 20
        places = [(note.n_offset + chance.randrange(0, 20, 4), 4), (start + chance.randrange(0, 40, 4), 4)]
        places += [(start + chance.randrange(0, note.n_descsz, size), size) for size in (1, 8)]
        return self._spoil(chance, *chance.choice(places))

    def _registers(self, chance):
        thread = chance.choice([self.threads[0], chance.choice(self.threads)])
        index = list(thread.registers).index(chance.choice(["rip", "rsp", "rbp", "rbx"]))
        return self._spoil(chance, thread.registers_offset + 8 * index, 8, self._addresses(chance))

    def _stack(self, chance):
        _, loaded = chance.choice([self.walks[0], chance.choice(self.walks)])
        offset = self.offset(chance.choice(loaded))
        if chance.random() < 0.2:
            return offset, chance.choice([chance.randbytes(256), bytes(256), b"A" * 256])
        return self._spoil(chance, offset, 8, self._addresses(chance))

    def _cycle(self, chance):
        """A saved frame pointer, or a link of the runtime's chain of last managed frames, leads back."""
        frames, _ = chance.choice([self.walks[0], chance.choice(self.walks)])
        low, high = (frames[n].registers[amd64.DWARF_STACK_POINTER] for n in (0, -1))
        data = self.at(start := self.offset(low), max(min(high - low, 1 << 14), 0) // 8 * 8)
        words = [each for (each,) in struct.iter_unpack("<Q", data)]
        back = chance.choice([0, 8, 16, 64])
        for index, value in enumerate(words):
            if low <= value <= high and chance.random() < 0.3:
                words[index] = low + 8 * index - back
        return start, b"".join(map(word, words))

    def _memory(self, chance):
        index = chance.randrange(len(self.reads))
        address, size = self.reads[index]
        earlier = [each for each, _ in self.reads[max(index - 8, 0) : index + 1]]
        return self._spoil(
            chance, self.offset(address + chance.randrange(0, min(size, 64) or 1, 4)), 8, earlier
        )
