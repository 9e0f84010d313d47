"""What the native engine knows about the CPU: registers, and the machine code that Mono emits."""

import re
import struct
from enum import Enum, auto

from msgspec import Struct

ELF_MACHINE = 62
MEMFD_CREATE = 319
"""The number of that system call."""

REGISTERS = ("rax", "rcx", "rdx", "rbx", "rsp", "rbp", "rsi", "rdi", *(f"r{n}" for n in range(8, 16)))
"""In the hardware's order, which is how Mono numbers them."""
STACK_POINTER = "rsp"
FRAME_POINTER = "rbp"
PROGRAM_COUNTER = "rip"
FLAGS = "eflags"
RESULT = "rax"
CONTEXT = (*REGISTERS, PROGRAM_COUNTER)
"""How the runtime's record of a thread's registers begins."""
PRESERVED = (PROGRAM_COUNTER, STACK_POINTER, "rbp", "rbx", "r12", "r13", "r14", "r15")
"""The registers that outlive a call."""
ARGUMENTS = ("rdi", "rsi", "rdx")

DWARF_REGISTERS = ("rax", "rdx", "rcx", "rbx", "rsi", "rdi", "rbp", "rsp", *REGISTERS[8:])
KERNEL_ORDER = (
    *("r15", "r14", "r13", "r12", "rbp", "rbx", "r11", "r10", "r9", "r8", "rax", "rcx", "rdx", "rsi", "rdi"),
    *("orig_rax", "rip", "cs", "eflags", "rsp", "ss", "fs_base", "gs_base", "ds", "es", "fs", "gs"),
)
KERNEL_REGISTERS = struct.Struct(f"<{len(KERNEL_ORDER)}Q")
"""A thread's registers as ptrace and core files have them."""
SIGNAL_CONTEXT_ARGUMENT = 0x68
"""In the kernel's record of a signal: where the first argument's register is, and the signal's details."""
SIGNAL_DETAILS = 0x130
FAULT_WITHOUT_ADDRESS = 0x80
"""The code of a fault at an address that is not canonical."""
RED_ZONE = 128
NEVER_MAPPED = 0x10000
FAULT_CONTEXT = 32
"""How far above its faked call the runtime puts the registers of a thread that has faulted."""
FAULT_STACK_GAPS = range(1024)

DWARF_ORDER = ("rax", "rdx", "rcx", "rbx", "rsi", "rdi", "rbp", "rsp", *REGISTERS[8:], PROGRAM_COUNTER)
DWARF_STACK_POINTER = 7
DWARF_RETURN_ADDRESS = 16
DWARF_DATA_ALIGNMENT = -8
UNWIND_AT_ENTRY = b"\x0c\x07\x08"
"""How the unwind program of an ordinary function begins."""
UNWIND_AFTER_CALL = UNWIND_AT_ENTRY + b"\x90\x01"

LOAD_GLOBAL_POINTER = b"\x48\x8b\x05"
LOAD_GLOBAL_INT32 = b"\x8b\x05"
LOAD_GLOBAL_UINT16 = b"\x0f\xb7\x05"
LOAD_GLOBAL_ADDRESS = b"\x48\x8d\x05"
NOP = b"\x90"
TRAP = b"\xcc"
SYSCALL = b"\x0f\x05"
MAX_INSTRUCTION = 15

_ACCESSOR = re.compile(rb"(?:\xf3\x0f\x1e\xfa)?\x48?[\x8b\x8d](?:\x47(.)|\x87(....))\xc3", re.DOTALL)
_NAME_LENGTH = re.compile(rb"\x8b\x43(.)\x48\x8b\x7b\x28", re.DOTALL)


def kernel_registers(data: bytes) -> dict[str, int]:
    return dict(zip(KERNEL_ORDER, KERNEL_REGISTERS.unpack_from(data), strict=True))


def accessor_offset(code: bytes) -> int | None:
    """The offset in a function that only returns a member of its argument."""
    match = _ACCESSOR.match(code)
    return int.from_bytes(match[1] or match[2], "little") if match else None


def thread_name_length_offset(code: bytes) -> int | None:
    """The offset from which mono_thread_get_name_utf8 takes the length."""
    match = _NAME_LENGTH.search(code)
    return match[1][0] if match else None


def global_loaded(code: bytes, address: int, load: bytes) -> int | None:
    """The address of the first variable that the code at `address` reads with the instruction `load`."""
    end = code.find(load) + len(load) + 4
    if load not in code or end > len(code):
        return None
    return address + end + int.from_bytes(code[end - 4 : end], "little", signed=True)


class Flow(Enum):
    """Where an instruction can lead."""

    ON = auto()
    BRANCH = auto()
    JUMP = auto()
    CALL = auto()
    RETURN = auto()


_PREFIXES = bytes((0x2E, 0x3E, 0x64, 0x65, 0x66, 0x67, 0xF2, 0xF3, *range(0x40, 0x50)))
_RELATIVE = re.compile(rb"([\x70-\x7f\xe0-\xe3\xe8\xe9\xeb]|\x0f[\x80-\x8f])(.+)", re.DOTALL)
_RELATIVE_FLOWS = {b"\xe8": Flow.CALL, b"\xe9": Flow.JUMP, b"\xeb": Flow.JUMP}
_INDIRECT_FLOWS = {2: Flow.CALL, 4: Flow.JUMP}


def flow(code: bytes, address: int) -> tuple[Flow, int | None]:
    """That of the one instruction at an address, with its target if that is fixed."""
    bare = code.lstrip(_PREFIXES)
    if match := _RELATIVE.match(bare):
        target = address + len(code) + int.from_bytes(match[2], "little", signed=True)
        return _RELATIVE_FLOWS.get(match[1], Flow.BRANCH), target
    if len(bare) > 1 and bare[0] == 0xFF:
        return _INDIRECT_FLOWS.get(bare[1] >> 3 & 7, Flow.ON), None
    return Flow.RETURN if bare.startswith((b"\xc2", b"\xc3")) else Flow.ON, None


def sets_up_frame(code: bytes) -> bool:
    """Whether a function begins as unoptimized C does, whose arguments are not in their places yet."""
    return code.removeprefix(b"\xf3\x0f\x1e\xfa").startswith(b"\x55\x48\x89\xe5")


# With gen-seq-points the JIT emits this at every sequence point, for its own debugger to switch on:
#
#     mov r11d, 0;  test r11, r11;  jz done;  mov r11, [frame + n];  call [r11];  done: nop
#
# An int3 in place of the nop is a breakpoint that needs no stepping over. The dead code before it has
# room for a test of the frame register, so that recursion and other threads pass at full speed:
#
#     mov r11d, base;  cmp frame, r11d;  jne/js past;  mov r11, [frame + n];  nop;  int3;  past:
#
# Instruction boundaries never move and the call stays out, so a thread may be anywhere in either form.
_SITE = re.compile(
    rb"\x41\xbb....(?:\x4d\x85\xdb|\x44\x39.)[\x74\x75\x78]."
    rb"(\x4c\x8b(?:\x5d.|\x9d....|\x1c\x24|\x5c\x24.|\x9c\x24....))"
    rb"(?:\x41\xff\x13|\x0f\x1f\x00)[\x90\xcc]",
    re.DOTALL,
)
_NOP3 = b"\x0f\x1f\x00"


class Guard(Struct, frozen=True):
    """Limits a trap to the frame whose frame register is `base`, or to that one and those outside it.

    Only the low 32 bits are compared, so some other frames get through as well.
    """

    base: int
    or_outer: bool


class Site:
    """The code of one sequence point."""

    __slots__ = ("_load", "after", "frame_register", "passing", "start", "trapping")

    def __init__(self, start: int, after: int, load: bytes) -> None:
        self.start = start
        self.after = after
        """Where a thread stands once it has hit the trap."""
        self._load = load
        self.frame_register = REGISTERS[load[2] & 7]
        body = b"\x41\xbb\0\0\0\0\x4d\x85\xdb\x74" + bytes([len(load) + len(_NOP3)]) + load + _NOP3
        self.passing = body + b"\x90"
        self.trapping = body + b"\xcc"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Site) and self.start == other.start

    def __hash__(self) -> int:
        return self.start

    @property
    def second(self) -> int:
        """Its second instruction. Mono's agent rewrites the first, and aborts if a breakpoint is there."""
        return self.start + 6

    def is_at(self, code: bytes) -> bool:
        """Whether this is still the code there, which is freed with its method."""
        return code[:-1].endswith(self._load + _NOP3)

    def originals(self) -> dict[int, tuple[bytes, str]]:
        """By address, the code and text that the JIT gave each instruction that we change."""
        return {
            self.start: (self.passing[:6], "mov r11d,0x0"),
            self.start + 6: (self.passing[6:9], "test r11,r11"),
            self.start + 9: (self.passing[9:11], f"je {self.after - 1:#x}"),
            self.after - 4: (b"\x41\xff\x13", "call QWORD PTR [r11]"),
            self.after - 1: (NOP, "nop"),
        }

    def guarded(self, guard: Guard) -> bytes:
        """The code with a trap that only some frames hit."""
        compare = (0x44, 0x39, 0xD8 | self._load[2] & 7)
        skip = (0x78 if guard.or_outer else 0x75, len(self._load) + len(_NOP3) + 1)
        base = (guard.base & 0xFFFFFFFF).to_bytes(4, "little")
        return b"\x41\xbb" + base + bytes(compare + skip) + self._load + _NOP3 + b"\xcc"


def site_at(code: bytes, address: int, offset: int) -> Site | None:
    """The site at an offset of the method whose code, at `address`, is `code`."""
    return _site(_SITE.match(code, offset), address)


def entry_site(code: bytes, address: int) -> Site | None:
    """A method's first site, which every call passes once the frame is set up."""
    return _site(_SITE.search(code), address)


def all_sites(code: bytes, address: int) -> list[Site]:
    return [Site(address + match.start(), address + match.end(), match[1]) for match in _SITE.finditer(code)]


def _site(match: re.Match[bytes] | None, address: int) -> Site | None:
    return Site(address + match.start(), address + match.end(), match[1]) if match else None
