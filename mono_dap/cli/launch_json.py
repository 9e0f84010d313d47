"""One configuration out of an editor's launch.json, made ready to send as the editor would."""

import json
import os
import re
import unicodedata
from pathlib import Path
from typing import Any, NamedTuple

lazy import json5

from mono_dap.harness import HarnessError, Json

MAX_BYTES = 256 * 1024

_VARIABLE = re.compile(r"\$\{([^${}]*)\}")
_EDITOR_VARIABLE = re.compile(
    r"(command|input|config|workspaceFolder|workspaceFolderBasename|extensionInstallFolder):.*"
    r"|(file|relativeFile)([A-Z]\w*)?|lineNumber|columnNumber|selectedText|execPath|defaultBuildTask"
)
_TASKS = ("preLaunchTask", "postDebugTask")
_FOR_THE_EDITOR = {"name", "type", "request", "linux", "osx", "windows", "serverReadyAction", *_TASKS}


class ConfigurationError(HarnessError):
    """The file has no configuration that can be used."""


class Configuration(NamedTuple):
    request: str
    options: Json
    folder: Path
    """What relative paths start from."""
    tasks: tuple[str, ...] = ()
    """What an editor would run before and after."""


def load(path: Path, name: str | None, overrides: Json) -> Configuration:
    """The named configuration, or the only one for Mono. `overrides` replace its options, as they are."""
    chosen = _choose(path, _configurations(path), name)
    if isinstance(linux := chosen.get("linux"), dict):
        chosen |= linux
    if (request := chosen.get("request")) not in ("launch", "attach"):
        raise ConfigurationError(f'{path}: "request" must be "launch" or "attach", not {request!r}.')
    folder = Path(os.path.abspath(path)).parent
    if folder.name == ".vscode":
        folder = folder.parent
    options = {
        key: _expand(value, folder, f'{path}: "{key}"')
        for key, value in chosen.items()
        if key not in _FOR_THE_EDITOR and key not in overrides
    }
    tasks = tuple(str(chosen[key]) for key in _TASKS if chosen.get(key))
    return Configuration(request, options | overrides, folder, tasks)


def _configurations(path: Path) -> list[Json]:
    try:
        with path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
        if len(data) > MAX_BYTES:
            raise ConfigurationError(f"{path} is over {MAX_BYTES // 1024} KiB; name a launch.json.")
        document = json5.loads(data.decode("utf-8-sig") or "{}")
    except OSError as error:
        raise ConfigurationError(f"Cannot read {path}: {error.strerror}; name one with --config.") from None
    except UnicodeDecodeError:
        raise ConfigurationError(f"{path} is not UTF-8 text; save it as UTF-8.") from None
    except RecursionError:
        raise ConfigurationError(f"{path} is nested too deeply; name a launch.json.") from None
    except ValueError as error:
        reason = " ".join(str(error).replace("<string>:", "line ").split())
        raise ConfigurationError(f"{path} is not valid JSON: {reason.rstrip('.')}.") from None
    match document:
        case {"configurations": list(entries)}:
            return [each for each in entries if isinstance(each, dict)]
    raise ConfigurationError(f'{path} has no "configurations" list; name a launch.json.')


def _choose(path: Path, configurations: list[Json], name: str | None) -> Json:
    ours = [each for each in configurations if each.get("type") == "mono"]
    if not ours:
        raise ConfigurationError(f'{path} has no configuration with "type": "mono"; add one.')
    found = [each for each in ours if name is None or _name(each.get("name")) == _name(name)]
    if len(found) == 1:
        return found[0]
    if found and name is not None:
        raise ConfigurationError(f'{path} has {len(found)} configurations named "{name}"; rename one.')
    problem = "several Mono configurations" if found else f'no Mono configuration named "{name}"'
    names = ", ".join(json.dumps(_name(each.get("name")), ensure_ascii=False) for each in ours)
    raise ConfigurationError(f"{path} has {problem}; give --name one of {names}.")


def _name(value: object) -> str:
    """Names that look the same are the same, however their accents were typed."""
    return unicodedata.normalize("NFC", _whole(str(value or "")))


def _whole(text: str) -> str:
    """JSON escapes a character past U+FFFF as two halves, which json5 leaves apart."""
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def _expand(value: Any, folder: Path, where: str) -> Any:
    match value:
        case str():
            return _VARIABLE.sub(lambda found: _variable(found[1], folder, where), _whole(value))
        case list():
            return [_expand(each, folder, where) for each in value]
        case dict():
            return {_expand(key, folder, where): _expand(each, folder, where) for key, each in value.items()}
    return value


def _variable(name: str, folder: Path, where: str) -> str:
    match name:
        case "workspaceFolder" | "workspaceRoot" | "cwd":
            return str(folder)
        case "workspaceFolderBasename" | "workspaceRootFolderName":
            return folder.name
        case "userHome":
            return os.path.expanduser("~")
        case "pathSeparator" | "/":
            return os.sep
    if name.startswith("env:"):
        return os.environ.get(name.removeprefix("env:"), "")
    if _EDITOR_VARIABLE.fullmatch(name):
        raise ConfigurationError(
            f"{where} uses ${{{name}}}, which only an editor can resolve; write the value or ${{env:NAME}}."
        )
    # VS Code too leaves alone what it does not know, which may be meant for the program.
    return f"${{{name}}}"
