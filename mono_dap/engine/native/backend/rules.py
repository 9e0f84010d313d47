"""What both debuggers are held to, so that they behave alike."""

import re
import signal
from collections.abc import Iterable

from mono_dap.engine.errors import DebugError
from mono_dap.engine.native.backend.interface import Cause, Stopped

FAULTS = (signal.SIGSEGV, signal.SIGBUS, signal.SIGFPE, signal.SIGILL, signal.SIGABRT)
ATTACH_SECONDS = 20

_DEBUG_REGISTERS = 4
_LITERAL = re.compile(r""""(?:[^"\\]|\\.)*+"|'(?:[^'\\]|\\.)*+'""", re.DOTALL)
_ASSIGNMENT = re.compile(r"\b__(?:atomic|c11_atomic|sync)_|\+\+|--|<<=|>>=|(?<![=!<>])=(?!=)")
# lldb runs a whole C compiler, in which a comment or a continued line could hide an assignment.
_NOT_AN_EXPRESSION = re.compile(r"[#\\;]|/[/*]|\?\?")
_DEBUGGER_FUNCTION = re.compile(r"\$_")


def cannot_attach(debugger: str, reason: str) -> DebugError:
    return DebugError(
        f"{debugger} cannot attach to the program ({reason}): allow ptrace"
        ' (kernel.yama.ptrace_scope at most 1; SYS_PTRACE in a container) or use "engine": "soft".'
    )


def no_answer(debugger: str) -> DebugError:
    return DebugError(f'{debugger} does not answer: check that "nativeDebuggerPath" names a working one.')


def core_stop(thread: int, address: int, number: int) -> Stopped:
    return Stopped(thread, address, Cause.FAULT if number in FAULTS else Cause.OTHER, signal=number)


def check_expression(text: str, *, passive: bool) -> bool:
    """Refuses what may not be evaluated, and says whether a C expression assigns."""
    code = _LITERAL.sub("0", text)
    if not code.strip() or "\0" in text or _NOT_AN_EXPRESSION.search(code):
        raise DebugError("This is not a C expression.")
    if _DEBUGGER_FUNCTION.search(code):
        raise DebugError("The native debugger's own functions cannot be used in an expression.")
    assigns = bool(_ASSIGNMENT.search(code))
    if assigns and passive:
        raise DebugError("This would change the program: evaluate it in the debug console.")
    return assigns


def watch_pieces(address: int, size: int, taken: Iterable[int]) -> list[tuple[int, int]]:
    """The aligned (address, size) for each debug register, of which other watchpoints have `taken` some."""
    pieces: list[tuple[int, int]] = []
    end, free = address + size, _DEBUG_REGISTERS - sum(taken)
    while address < end:
        if len(pieces) == free:
            raise DebugError("The processor cannot watch any more memory: remove another data breakpoint.")
        width = next(n for n in (8, 4, 2, 1) if address % n == 0 and address + n <= end)
        pieces.append((address, width))
        address += width
    return pieces
