"""Unwinds threads with no native debugger, from their registers and a copy of their stacks."""

from collections.abc import Callable, Mapping
from contextlib import suppress

from msgspec import Struct

from mono_dap.engine.native import cfi
from mono_dap.engine.native.libraries import Libraries
from mono_dap.engine.native.runtime import amd64
from mono_dap.engine.native.runtime.memory import BadMemory
from mono_dap.engine.native.runtime.reader import Reader

MAX_FRAMES = 100_000
_PC, _SP = amd64.DWARF_RETURN_ADDRESS, amd64.DWARF_STACK_POINTER

Load = Callable[[int], int]
"""Reads a word of a stack."""


class Interruption(Struct, frozen=True):
    """How a signal stopped a frame in mid-flight."""

    context: int
    """The kernel's record of the registers or, if `is_fault`, the runtime's copy of it."""
    is_fault: bool = False
    """The runtime has caught a bad memory access, and handles it on the thread's own stack."""


class Walked(Struct):
    registers: cfi.Registers
    is_calling: bool
    interruption: Interruption | None = None

    @property
    def address(self) -> int:
        return self.registers[_PC]

    @property
    def within(self) -> int:
        """A return address can already belong to the next statement, or function."""
        return self.registers[_PC] - self.is_calling

    def named_registers(self) -> dict[str, int]:
        return {name: self.registers[n] for n, name in enumerate(amd64.DWARF_ORDER) if n in self.registers}


class Walker:
    def __init__(self, reader: Reader, libraries: Libraries) -> None:
        self._reader = reader
        self._libraries = libraries
        self._rules: dict[int, cfi.Rules | None] = {}
        self._really_called: set[int] = set()

    def walk(self, registers: Mapping[str, int], load: Load) -> tuple[list[Walked], bool]:
        """The frames, innermost first, and whether they reach the thread's start."""
        frames = [Walked(_numbered(registers), False)]
        signal_frames: set[int] = set()
        with suppress(BadMemory):
            while len(frames) < MAX_FRAMES:
                frame = frames[-1]
                rules = self._rules_at(frame.within) or self._after_wild_call(frame)
                if rules is None or rules.is_outermost:
                    return frames, rules is not None
                caller = rules.caller(frame.registers, load)
                top = frame.registers[_SP]
                if caller is None or top in signal_frames:
                    break
                if rules.is_signal_frame:
                    # Only these may lead down, to another stack, so every cycle passes through one.
                    signal_frames.add(top)
                    frames.append(Walked(caller, False, Interruption(top)))
                elif caller[_SP] > top:
                    frames.append(self._faulted(frame, caller) or Walked(caller, True))
                else:
                    break
        return frames, False

    def _rules_at(self, address: int) -> cfi.Rules | None:
        if address not in self._rules:
            code = self._reader.code
            if body := code.precompiled.find(address) or code.find(address):
                program = self._reader.unwinding.of(body)
                self._rules[address] = cfi.Rules(*cfi.run(program, address - body.start))
            else:
                library = self._libraries.at(address)
                self._rules[address] = library.rules(address) if library else None
        return self._rules[address]

    def _faulted(self, callee: Walked, caller: cfi.Registers) -> Walked | None:
        """The runtime fakes a call to its handler from the instruction that faulted.

        The true registers are above that call in 6.8. In 6.12 only a register of the handler leads to them.
        """
        if callee.address in self._really_called:
            return None
        held = (value for name, value in callee.named_registers().items() if name in amd64.PRESERVED)
        for context in (caller[_SP] + amd64.FAULT_CONTEXT, *held):
            with suppress(BadMemory):
                words = self._reader.memory.pointers(context, len(amd64.CONTEXT))
                saved = _numbered(dict(zip(amd64.CONTEXT, words, strict=True)))
                if saved[_PC] == caller[_PC] and saved[_SP] - caller[_SP] in amd64.FAULT_STACK_GAPS:
                    return Walked(saved, False, Interruption(context, is_fault=True))
        self._really_called.add(callee.address)
        return None

    def _after_wild_call(self, frame: Walked) -> cfi.Rules | None:
        """A call to an address where nothing is has done no more than push its return address."""
        if frame.is_calling or frame.address >= amd64.NEVER_MAPPED:
            return None
        return cfi.Rules(*cfi.run(amd64.UNWIND_AFTER_CALL, 0))


def _numbered(registers: Mapping[str, int]) -> cfi.Registers:
    return {number: registers[name] for number, name in enumerate(amd64.DWARF_ORDER)}
