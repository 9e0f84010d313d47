"""The table through which the runtime tells its own debugger agent of throws, breaks and log messages.

The agent is not running, so the functions in the table return at once.
"""

from mono_dap.engine.native.runtime import amd64
from mono_dap.engine.native.runtime.layout import AgentCallbacks, DebugOptions
from mono_dap.engine.native.runtime.mono import Mono, UnknownRuntime


class Callbacks:
    def __init__(self, mono: Mono, code: range) -> None:
        """`code` is where the runtime's binary lies. The table is filled before the core library loads."""
        words = dict(mono.private_globals())
        tables = [
            address
            for address, word in words.items()
            if word in AgentCallbacks.VERSIONS
            and all(words.get(address + 8 * n, 0) in code for n in range(1, AgentCallbacks.COUNT + 1))
        ]
        if len(tables) != 1:
            raise UnknownRuntime("its debugger callbacks cannot be found")
        (table,) = tables
        self.throw_slot = table + AgentCallbacks.HANDLE_EXCEPTION
        self.user_break = words[table + AgentCallbacks.USER_BREAK]
        self.log = words[table + AgentCallbacks.LOG]
        self.spare_code = words[table + AgentCallbacks.PARSE_OPTIONS]
        """A long function that never runs once the runtime has started."""
        is_logging = words[table + AgentCallbacks.IS_LOGGING]
        self.is_logging_slots = [address for address, word in words.items() if word == is_logging]
        """The runtime keeps a copy outside the table."""
        self.is_attached = mono.variable("mono_is_debugger_attached", amd64.LOAD_GLOBAL_INT32)
        options = mono.variable("mini_get_debug_options", amd64.LOAD_GLOBAL_ADDRESS)
        self.keeps_variables = options + DebugOptions.KEEP_VARIABLES
