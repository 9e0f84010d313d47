"""The machine code that goes into the runtime of a process that we launched."""

import re
import struct
from collections.abc import Iterable

from mono_dap.engine.native.runtime.amd64 import TRAP
from mono_dap.engine.native.runtime.layout import AgentCallbacks, Class, Image, Method

_ADDS_REFERENCE = re.compile(rb"(\xf0\xff\x07|\xf0\x83\x07\x01)\xc3\x66*\x2e?\x0f\x1f")
_SAVES_REGISTERS = re.compile(rb"(?:\x41[\x54-\x57]){3}")
_HASH = 0x9E3779B1
_IMAGE_BITS, _TOKEN_BITS = 10, 12


class Stubs:
    """Functions of ours for the runtime to call, to be written at `address`.

    Those that trap take an exception, the thrower's registers, the catcher's, and the catching frame.
    """

    def __init__(self, address: int) -> None:
        mask, invoke = (n << Method.WRAPPER_SHIFT for n in (Method.WRAPPER_MASK, Method.INVOKE_WRAPPER))
        is_invoke_wrapper = bytes(
            (
                *(0x48, 0x8B, 0x41, AgentCallbacks.FRAME_JIT_INFO),  # mov rax, [rcx + jit info]
                *(0x48, 0x8B, 0x00),  # mov rax, [rax]
                *(0x8A, 0x40, Method.WRAPPER),  # mov al, [rax + wrapper]
                *(0x24, mask, 0x3C, invoke),  # and al, mask;  cmp al, invoke
                *(0x75, 1),  # jne past the trap
            )
        )
        # test rcx, rcx;  jz trap
        escaping = b"\x48\x85\xc9\x74" + bytes([len(is_invoke_wrapper)]) + is_invoke_wrapper
        self.code = escaping + b"\xcc\xc3" + b"\xb8\x01\0\0\0\xc3"  # int3;  ret;  mov eax, 1;  ret
        self.trap_escaping = address
        self.trap = address + len(escaping)
        self.after_trap = self.trap + 1
        self.answer_yes = self.trap + 2


def image_gate(function: bytes) -> bytes | None:
    """A mono_image_addref that ends in a trap and `ret`, and traps if the image has no assembly yet.

    None unless the function is the usual two instructions with padding after them.
    """
    if match := _ADDS_REFERENCE.match(function):
        # cmp qword [rdi + assembly], 0;  jne past the trap;  int3;  ret
        return match[1] + b"\x48\x83\xbf" + struct.pack("<iB", Image.ASSEMBLY, 0) + b"\x75\x01\xcc\xc3"
    return None


class CompileGate:
    """A detour from a function that takes a method, which traps if that may be in a table.

    The table has a bit for each hash of an image and of a token. The trap is in the function itself, where
    the instructions that were moved ended, so a thread that stands there can be unwound as usual.
    """

    def __init__(self, function: int, start: bytes, address: int) -> None:
        """`start` is the function's code, of which `fits` must hold. The table and detour go at `address`."""
        self.table = address
        self.trap = function + 5
        tokens = address + (1 << _IMAGE_BITS) // 8
        empty = self.table_for((), ())
        self.entry = b"\xe9" + struct.pack("<i", address + len(empty) - self.trap) + TRAP
        self.code = empty + start[: len(self.entry)]
        image = struct.pack("<3sB2sB", b"\x48\x8b\x47", Method.CLASS, b"\x8b\x40", Class.IMAGE)
        token = struct.pack("<2sB", b"\x8b\x47", Method.TOKEN)
        for load_eax, bits, table in ((image, _IMAGE_BITS, address), (token, _TOKEN_BITS, tokens)):
            # imul eax, eax, hash;  shr eax, 32 - bits
            self.code += load_eax + struct.pack("<2sI2sB", b"\x69\xc0", _HASH, b"\xc1\xe8", 32 - bits)
            self._add_relative(b"\x0f\xa3\x05", table)  # bt [table], eax
            self._add_relative(b"\x0f\x83", self.trap + 1)  # jnc past the trap
        self._add_relative(b"\xe9", self.trap)  # jmp

    @staticmethod
    def fits(start: bytes) -> bool:
        """Whether a function begins with instructions that can be moved."""
        return _SAVES_REGISTERS.match(start) is not None

    @staticmethod
    def table_for(images: Iterable[int] | None, tokens: Iterable[int] | None) -> bytes:
        """None stands for every one."""
        return _bitmap(images, _IMAGE_BITS) + _bitmap(tokens, _TOKEN_BITS)

    def _add_relative(self, opcode: bytes, target: int) -> None:
        self.code += opcode + struct.pack("<i", target - (self.table + len(self.code) + len(opcode) + 4))


def _bitmap(values: Iterable[int] | None, bits: int) -> bytes:
    bitmap = bytearray(b"\xff" if values is None else b"\0") * ((1 << bits) // 8)
    for value in values or ():
        index = (value * _HASH & 0xFFFFFFFF) >> (32 - bits)
        bitmap[index >> 3] |= 1 << (index & 7)
    return bytes(bitmap)
