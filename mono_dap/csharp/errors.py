"""The ways in which an expression fails."""

from mono_dap.engine.errors import DebugError


class CompileError(DebugError):
    """The expression is not valid C# at this place, or uses what the evaluator lacks."""


class Thrown(DebugError):
    """The expression threw an exception, in the debuggee or on our side."""

    def __init__(self, exception_type: str, message: str) -> None:
        super().__init__(f"{exception_type}: {' '.join(message.splitlines())}")


def overflow() -> Thrown:
    return Thrown("System.OverflowException", "Arithmetic operation resulted in an overflow.")


def division_by_zero() -> Thrown:
    return Thrown("System.DivideByZeroException", "Attempted to divide by zero.")


def null_reference() -> Thrown:
    return Thrown("System.NullReferenceException", "Object reference not set to an instance of an object.")


def outside_array() -> Thrown:
    return Thrown("System.IndexOutOfRangeException", "Index was outside the bounds of the array.")
