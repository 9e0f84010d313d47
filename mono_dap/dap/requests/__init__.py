"""The request handlers, one module per family."""

from mono_dap.dap.requests import breakpoints, execution, lifecycle, sources, stack, variables

__all__ = ["breakpoints", "execution", "lifecycle", "sources", "stack", "variables"]
