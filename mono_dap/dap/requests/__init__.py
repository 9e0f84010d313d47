"""The request handlers, one module per family."""

from mono_dap.dap.requests import breakpoints, exceptions, execution, lifecycle, sources, stack, variables

__all__ = ["breakpoints", "exceptions", "execution", "lifecycle", "sources", "stack", "variables"]
