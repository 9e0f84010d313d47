"""The debugger's notices as DAP events."""

from collections.abc import Iterator

from mono_dap.dap.client import Json
from mono_dap.dap.describing import Describer
from mono_dap.dap.modules import ModuleList
from mono_dap.debugger import notices
from mono_dap.engine.events import ModulesLoaded, ModuleUnloaded, ThreadExited, ThreadStarted


def events_for(
    notice: notices.Notice, describer: Describer, modules: ModuleList
) -> Iterator[tuple[str, Json]]:
    match notice:
        case notices.Stopped():
            for described in modules.changed():
                yield "module", {"reason": "changed", "module": described}
            body: Json = {"reason": notice.reason, "threadId": notice.thread, "allThreadsStopped": True}
            if notice.breakpoints:
                body["hitBreakpointIds"] = notice.breakpoints
            details = {"description": notice.description, "text": notice.text}
            yield "stopped", body | {key: text for key, text in details.items() if text}
        case notices.Output():
            yield "output", {"category": notice.category, "output": notice.text}
        case notices.BreakpointChanged():
            yield "breakpoint", {"reason": "changed", "breakpoint": describer.breakpoint(notice.breakpoint)}
        case ThreadStarted():
            yield "thread", {"reason": "started", "threadId": notice.thread}
        case ThreadExited():
            yield "thread", {"reason": "exited", "threadId": notice.thread}
        case ModulesLoaded():
            for module in notice.modules:
                yield "module", {"reason": "new", "module": modules.add(module)}
        case ModuleUnloaded():
            for described in modules.remove(notice.module):
                yield "module", {"reason": "removed", "module": described}
        case notices.ProcessStarted():
            body = {"name": notice.name, "startMethod": notice.method}
            if notice.pid is not None:
                body |= {"systemProcessId": notice.pid, "isLocalProcess": True}
            yield "process", body
        case notices.Finished():
            if notice.exit_code is not None:
                yield "exited", {"exitCode": notice.exit_code}
            yield "terminated", {}
