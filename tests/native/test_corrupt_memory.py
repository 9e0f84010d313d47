"""The runtime reader on a real process, seen through damage. FUZZ_ROUNDS asks for a longer run."""

import os
import random
from contextlib import ExitStack, suppress
from pathlib import Path

import pytest

from mono_dap.engine.errors import DebugError
from mono_dap.engine.native import linux
from mono_dap.engine.native.runtime.mono import Mono
from mono_dap.engine.native.runtime.reader import Reader
from mono_dap.engine.values import Array, Composite, Object, String
from mono_dap.symbols import SymbolError
from tests.dwarf.test_command import running
from tests.support import toolchain

ROUNDS = int(os.environ.get("FUZZ_ROUNDS", "20"))
MAX_READS = 200_000
OURS = DebugError, SymbolError


class Damaged:
    """A process with some of its words replaced. The process itself is only read."""

    def __init__(self, process, words):
        self.symbol = process.symbol
        self._process, self._words = process, words
        self.reads = []

    def read(self, address, size):
        self.reads.append((address, size))
        assert len(self.reads) < MAX_READS, "The reader does not come to an end."
        data = bytearray(self._process.read(address, size))
        for place, word in self._words.items():
            if address - 8 < place < address + size:
                for at in range(max(place, address), min(place + 8, address + size)):
                    data[at - address] = word >> 8 * (at - place) & 0xFF
        return bytes(data)


def explore(target, process, statics=("root", "mine")):
    """Reads all kinds of things. Gives the strings found, and the number of the first read of the heap."""
    reader = Reader(Mono.started(target, process.runtime.machine), ())
    reader.survey()
    heap, texts, seen, methods, thread = reader.heap, set(), set(), [], None

    def visit(value):
        parts = []
        with suppress(*OURS):
            if isinstance(value, Composite):
                parts = value.fields
            elif isinstance(value, String):
                assert value.length >= 0
                texts.add(heap.text(value, 0, min(value.length, 20)))
            elif isinstance(value, Object) and value.handle not in seen and len(seen) < 50:
                seen.add(value.handle)
                if isinstance(value, Array):
                    parts = heap.elements(value, 0, min(value.count, 4))
                else:
                    parts = heap.fields(value, value.type.instance_fields)
        for part in parts:
            visit(part)

    with suppress(*OURS):
        thread = reader.threads.records([int(each) for each in os.listdir(f"/proc/{process.pid}/task")]).get(
            process.pid
        )
    bodies = reader.code.bodies()
    mine = [
        b
        for b in bodies
        if b.method and (m := reader.images.modules.get(b.method.image)) and m.name == "Hoard"
    ]
    start = len(target.reads)
    for body in (*mine, *bodies[:3]):
        for look in (
            lambda each: (each.name, each.position(each.start + each.size // 2), each.spans(), each.homes),
            lambda each: (each.stops, each.entry, each.context),
            reader.unwinding.of,
            lambda each: each in mine and methods.append(reader.classes.method_of(each.method)),
        ):
            with suppress(*OURS):
                look(body)
    for owner in dict.fromkeys(method.owner for method in methods if method):
        for field in owner.fields:
            with suppress(*OURS):
                if field.name in statics:
                    visit(heap.static(field, reader.mono.root_domain, thread))
    return texts, start


def damage(chance, process, reads, start):
    """Wild numbers, flipped bits, pointers to the wrong thing, and pointers back to what led here."""
    words = {}
    for _ in range(chance.choice([2, 5, 12])):
        index = chance.randrange(chance.choice([0, start, start, start]), len(reads))
        address, size = reads[index]
        place = address + chance.randrange(0, min(size, 64) or 1, 4 if size > 8 else 8)
        earlier = reads[max(index - chance.randint(0, 8), 0)][0]
        with suppress(DebugError):
            old, other = (int.from_bytes(process.read(at, 8), "little") for at in (place, earlier))
            flipped = old ^ 1 << chance.randrange(64)
            wild = chance.choice([0, 1, 2**31 - 1, 2**64 - 1, chance.getrandbits(64)])
            words[place] = chance.choice([wild, flipped, other, earlier, place - chance.randrange(0, 64, 8)])
    return words


@pytest.fixture
def process(runtime):
    program = toolchain.compile_csharp(Path(__file__).parent / "programs" / "Hoard.cs")
    with running(runtime, program) as child, ExitStack() as files:
        yield linux.open_process(child.pid, files, may_be_traced=True)


def test_damaged_memory_gives_values_or_our_errors(process):
    whole = Damaged(process, {})
    texts, start = explore(whole, process)
    assert texts == {"text", "one", "first", "ready"}
    reads = list(dict.fromkeys(whole.reads))
    start = len(set(whole.reads[:start]))
    for seed in range(ROUNDS):
        with suppress(*OURS):
            explore(Damaged(process, damage(random.Random(seed), process, reads, start)), process)


def test_boxes_that_share_boxes_are_not_read_a_billion_times(process):
    texts, _ = explore(Damaged(process, {}), process, ["tangle"])
    assert texts == {"leaf"}
