"""Native debuggers behind one small interface. They know nothing of Mono."""

from mono_dap.engine.native.backend.starting import Kind, start

__all__ = ["Kind", "start"]
