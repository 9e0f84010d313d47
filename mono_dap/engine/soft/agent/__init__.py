"""The only code that builds commands for the agent.

The agent trusts its client. Given an id that it never issued, an index out of range, an object of the
wrong kind or a frame request while running, it aborts the debuggee or spins for ever. So `Agent` notes
what the agent has told it, and refuses any command that this knowledge does not prove to be safe. The
other fatal commands have no way to be spelled: suspend policies, modifiers and lengths are fixed here.
"""

from mono_dap.engine.soft.agent.data import Agent
from mono_dap.engine.soft.agent.guard import UnsafeCommand

__all__ = ["Agent", "UnsafeCommand"]
