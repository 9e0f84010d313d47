"""Launch options as the command, folder and environment that start the program."""

import os
import shutil

from msgspec import Struct

from mono_dap.debugger.options import LaunchOptions
from mono_dap.engine.errors import DebugError
from mono_dap.engine.process import Preparation
from mono_dap.symbols import Assembly, SymbolError


class CommandLine(Struct):
    arguments: list[str]
    cwd: str
    env: dict[str, str | None]
    """Changes to the environment in which it starts."""


def command_line(options: LaunchOptions, preparation: Preparation) -> CommandLine:
    if options.cwd and not os.path.isdir(options.cwd):
        raise DebugError(f"The working directory {options.cwd} does not exist: correct cwd.")
    program = _find_program(options)
    env = dict(options.env)
    inherited = os.environ | env
    if preparation.debug_settings:
        env["MONO_DEBUG"] = ",".join(filter(None, [inherited.get("MONO_DEBUG"), *preparation.debug_settings]))
    ours = preparation.runtime_options
    if ours and options.pass_debug_options_via_environment_variable:
        env["MONO_ENV_OPTIONS"] = " ".join(filter(None, [*ours, inherited.get("MONO_ENV_OPTIONS")]))
        ours = ()
    runtime = _find_runtime(options.runtime_executable, inherited.get("PATH"))
    arguments = [runtime, *ours, *options.runtime_args, program, *options.args]
    return CommandLine(arguments, options.cwd or os.path.dirname(program), env)


def _find_program(options: LaunchOptions) -> str:
    program = os.path.abspath(os.path.join(options.cwd or "", options.program))
    if not os.path.isfile(program):
        raise DebugError(f"The program {program} does not exist: build it, or correct program.")
    try:
        entry_point = Assembly.open(program).entry_point
    except (SymbolError, OSError) as error:
        raise DebugError(str(error)) from None
    # A host other than mono may well start a library.
    if entry_point is None and options.runtime_executable is None:
        raise DebugError(f"{program} is a library with no Main method: set program to an executable.")
    return program


def _find_runtime(wanted: str | None, path: str | None) -> str:
    if found := shutil.which(wanted or "mono", path=path) or shutil.which(wanted or "mono"):
        return os.path.abspath(found)
    if wanted:
        raise DebugError(f"The runtime {wanted} does not exist or cannot be run: correct runtimeExecutable.")
    raise DebugError(
        "There is no mono on PATH: install Mono (Debian: mono-runtime) or set runtimeExecutable."
    )
