"""A blocking DAP client for scripts, tests and benchmarks. It drives any debug adapter.

    with Session.spawn(source="Shop.cs") as session:
        stop = session.launch(program="Shop.exe").run_to("total")  # the line marked `// @total`
        assert stop.locals["count"] == "3"
        assert session.finish() == 0

`Session` speaks of debugging. `Client`, beneath it, speaks of requests and events.
"""

from mono_dap.harness.client import Client, Json
from mono_dap.harness.errors import AdapterGone, HarnessError, ProgramEnded, RequestFailed, Timeout
from mono_dap.harness.markers import line_of, markers
from mono_dap.harness.session import MONO_DAP, Breakpoint, Session
from mono_dap.harness.stop import ExceptionInfo, Frame, Stop, Thread, Variable

__all__ = [
    "MONO_DAP",
    "AdapterGone",
    "Breakpoint",
    "Client",
    "ExceptionInfo",
    "Frame",
    "HarnessError",
    "Json",
    "ProgramEnded",
    "RequestFailed",
    "Session",
    "Stop",
    "Thread",
    "Timeout",
    "Variable",
    "line_of",
    "markers",
]
