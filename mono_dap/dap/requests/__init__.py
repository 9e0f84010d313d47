"""The request handlers, one module per family."""

from mono_dap.dap.requests import (
    breakpoints,
    evaluate,
    exceptions,
    execution,
    lifecycle,
    machine,
    sources,
    stack,
    variables,
)

__all__ = [
    "breakpoints",
    "evaluate",
    "exceptions",
    "execution",
    "lifecycle",
    "machine",
    "sources",
    "stack",
    "variables",
]
