"""A launch or attach configuration as an editor sends it."""

import os
lazy from difflib import get_close_matches

import msgspec

from mono_dap.dap.client import Json
from mono_dap.dap.redaction import without_secrets
from mono_dap.dap.registry import convert
from mono_dap.dap.session import Session
from mono_dap.debugger.options import AttachOptions, LaunchOptions
from mono_dap.engine.traffic import log

_EDITORS_OWN = {
    *("type", "request", "name", "presentation", "preLaunchTask", "postDebugTask", "preRestartTask"),
    *("postRestartTask", "internalConsoleOptions", "debugServer", "serverReadyAction", "noDebug"),
    *("suppressMultipleSessionWarning", "linux", "osx", "windows", "dap-compilation", "dap-compilation-dir"),
}


def configure[T: LaunchOptions | AttachOptions](
    session: Session, command: str, arguments: Json, kind: type[T]
) -> T:
    """Reads the options, warns of unknown ones, and starts the log."""
    known = kind.__struct_encode_fields__
    for key in arguments:
        if key not in known and key not in _EDITORS_OWN and not key.startswith("__"):
            session.emit("output", {"category": "console", "output": _warning(key, known) + "\n"})
    options = convert(command, _as_text(arguments), kind)
    if options.log_file:
        log.open(os.path.join(options.cwd or "", options.log_file))
        log.note("dap", lambda: f"{command} by {session.client}: {without_secrets(arguments)}")
    return options


def _as_text(arguments: Json) -> Json:
    """People write null for no value, and numbers and booleans among arguments and variables."""

    def text(value: object) -> object:
        return msgspec.json.encode(value).decode() if isinstance(value, int | float) else value

    given = {key: value for key, value in arguments.items() if value is not None}
    for key in ("args", "runtimeArgs"):
        if isinstance(given.get(key), list):
            given[key] = [text(each) for each in given[key]]
    if isinstance(given.get("env"), dict):
        given["env"] = {name: text(value) for name, value in given["env"].items()}
    return given


def _warning(key: str, known: tuple[str, ...]) -> str:
    for request, kind in (("launch", LaunchOptions), ("attach", AttachOptions)):
        if key in kind.__struct_encode_fields__:
            return f'The option "{key}" is ignored: it is for "request": "{request}".'
    by_lower_case = {name.lower(): name for name in known}
    (nearest,) = get_close_matches(key[:100].lower(), by_lower_case, 1, 0)
    return f'The option "{key[:100]}" is unknown and ignored. The nearest is "{by_lower_case[nearest]}".'
