"""Stopping at exceptions, and describing them."""

from mono_dap.dap.client import Json
from mono_dap.dap.registry import Arguments, request
from mono_dap.dap.session import Session
from mono_dap.debugger.exception_details import ExceptionDetails, details_of
from mono_dap.debugger.exceptions import ExceptionFilters, Filter
from mono_dap.debugger.stack import Label, view_frame
from mono_dap.debugger.watches import managed
from mono_dap.engine.errors import DebugError

_FILTERS: dict[Filter, tuple[str, str, str]] = {
    "always": ("All Exceptions", "Stop wherever an exception is thrown.", "always"),
    "uncaught": ("Uncaught Exceptions", "Stop at an exception that nothing catches.", "unhandled"),
    "user-unhandled": (
        "User-Unhandled Exceptions",
        "Stop at an exception that leaves your code.",
        "userUnhandled",
    ),
}
"""Each filter's label, description and break mode."""
_CONDITION = "Exception types, separated by commas. !Type leaves one out."
_MAX_TRACE_FRAMES = 200


class FilterOptions(Arguments):
    filter_id: str
    condition: str | None = None


class SetExceptionBreakpointsArguments(Arguments):
    filters: list[str] = []
    filter_options: list[FilterOptions] = []


class ExceptionInfoArguments(Arguments):
    thread_id: int


@request(
    "setExceptionBreakpoints",
    supportsExceptionFilterOptions=True,
    exceptionBreakpointFilters=[
        {
            "filter": name,
            "label": label,
            "description": description,
            "default": name == "uncaught",
            "supportsCondition": True,
            "conditionDescription": _CONDITION,
        }
        for name, (label, description, _) in _FILTERS.items()
    ],
)
async def set_exception_breakpoints(session: Session, arguments: SetExceptionBreakpointsArguments) -> Json:
    wanted = [*(FilterOptions(filter_id=name) for name in arguments.filters), *arguments.filter_options]
    conditions = {name: [each.condition for each in wanted if each.filter_id == name] for name in _FILTERS}
    filters = ExceptionFilters({name: texts for name, texts in conditions.items() if texts})
    await session.debugger.breakpoints.filter_exceptions(filters)
    unknown = {"verified": False, "message": f"The exception filters are {', '.join(_FILTERS)}."}
    return {"breakpoints": [{"verified": True} if each.filter_id in _FILTERS else unknown for each in wanted]}


@request("exceptionInfo", needs_stop=True, supportsExceptionInfoRequest=True)
async def exception_info(session: Session, arguments: ExceptionInfoArguments) -> Json:
    control, thread = session.debugger.control, arguments.thread_id
    stop, exception = control.require_stop(), control.inspector.exceptions.get(thread)
    if stop.is_native and stop.cause.reason == "exception" and stop.cause.thread == thread:
        return {
            "exceptionId": stop.cause.description,
            "description": stop.cause.text,
            "breakMode": "unhandled",
        }
    if exception is None or stop.exception_filter is None:
        raise DebugError(f"Thread {thread} is not stopped at an exception.")
    frames = await control.stack(thread)
    details = await details_of(control.engine, next(iter(managed(frames)), None), exception)
    # The runtime fills in an exception's own trace only as the stack unwinds.
    lines = []
    for frame in frames[:_MAX_TRACE_FRAMES]:
        view = view_frame(frame, session.debugger.sources, control.user_code)
        at = view.position
        where = f" in {at.source}:{at.line}" if at and isinstance(at.source, str) else ""
        lines.append(view.name if isinstance(frame, Label) else f"  at {view.name}{where}")
    details.stack_trace = "\n".join(lines) or details.stack_trace
    return {
        "exceptionId": details.type_name,
        "description": details.message or details.type_name,
        "breakMode": _FILTERS[stop.exception_filter][2],
        "details": _details(details) | {"evaluateName": "$exception"},
    }


def _details(details: ExceptionDetails) -> Json:
    body = {
        "message": details.message,
        "typeName": details.type_name.partition("<")[0].rpartition(".")[2],
        "fullTypeName": details.type_name,
        "stackTrace": details.stack_trace,
        "innerException": [_details(inner) for inner in details.inner],
    }
    return {key: value for key, value in body.items() if value}
