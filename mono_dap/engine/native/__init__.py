"""The native engine: debugs Mono through a native debugger and memory reads, with no agent.

`runtime` reads Mono's structures, `elf` describes compiled code to the debugger, and `backend` drives
that debugger. None knows of the others; the modules beside them join the three into an `Engine`.
"""

from mono_dap.engine.native.attaching import attach
from mono_dap.engine.native.launching import launch

__all__ = ["attach", "launch"]
