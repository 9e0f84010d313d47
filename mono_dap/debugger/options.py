"""What a launch or attach configuration can say."""

from typing import Annotated, Literal

from msgspec import Meta, Struct


class Options(Struct, kw_only=True, rename="camel"):
    engine: Annotated[
        Literal["soft", "native", "mixed"] | None,
        Meta(
            description="soft, the default, uses Mono's debugger agent. native uses gdb or lldb and reads "
            "the process's memory. mixed uses both, for C# and C together."
        ),
    ] = None
    native_debugger: Annotated[
        Literal["gdb", "lldb"] | None, Meta(description="Default: gdb, or lldb where there is no gdb.")
    ] = None
    native_debugger_path: Annotated[
        str | None, Meta(description="The native debugger's executable, if it is not on PATH.")
    ] = None
    cwd: Annotated[
        str | None,
        Meta(description="Where to seek sources, and a launch's working directory (default: the program's)."),
    ] = None
    stop_at_entry: Annotated[bool, Meta(description="Stop at the first statement of Main.")] = False
    just_my_code: Annotated[
        bool, Meta(description="Step only through the program's own code that has symbols.")
    ] = True
    source_file_map: Annotated[
        dict[str, str], Meta(description="Folders as they were at build time, each with where it is now.")
    ] = {}
    symbol_search_paths: Annotated[
        tuple[str, ...],
        Meta(description="Folders to search for symbol files that are not beside their assembly."),
    ] = ()
    log_file: Annotated[
        str | None, Meta(description="A file to append all protocol traffic to, without the values of env.")
    ] = None


class LaunchOptions(Options, kw_only=True):
    program: Annotated[str, Meta(description="The assembly to run.")]
    args: Annotated[tuple[str, ...], Meta(description="The program's arguments, passed exactly.")] = ()
    env: Annotated[
        dict[str, str | None], Meta(description="Environment variables to add, or with null to remove.")
    ] = {}
    runtime_executable: Annotated[
        str | None, Meta(description="The Mono runtime. Default: mono from PATH.")
    ] = None
    runtime_args: Annotated[tuple[str, ...], Meta(description="Arguments for the runtime itself.")] = ()
    console: Annotated[
        Literal["internalConsole", "integratedTerminal", "externalTerminal"] | None,
        Meta(description="Where the program's input and output are. Default: the debug console."),
    ] = None
    external_console: Annotated[bool, Meta(description="The old way to ask for externalTerminal.")] = False
    stdin_file: Annotated[
        str | None, Meta(description="A file for the program to read, instead of the debug console.")
    ] = None
    no_debug: Annotated[bool, Meta(description="Only run the program.")] = False
    pass_debug_options_via_environment_variable: Annotated[
        bool, Meta(description="Give the runtime our options in MONO_ENV_OPTIONS, as a wrapper may need.")
    ] = False


class AttachOptions(Options, kw_only=True):
    address: Annotated[
        str, Meta(min_length=1, description="The program's host, or with listen the address to listen on.")
    ] = "127.0.0.1"
    port: Annotated[int, Meta(ge=0, le=65535, description="The port of Mono's debugger agent.")] | None = None
    process_id: Annotated[
        int | str | None, Meta(description="Instead of a port: any running Mono process on this machine.")
    ] = None
    core_file: Annotated[str | None, Meta(description="Instead of a port: a core file to look into.")] = None
    listen: Annotated[bool, Meta(description="Wait for the program to connect to us.")] = False
    timeout: (
        Annotated[float, Meta(gt=0, description="Seconds to wait for it. Default: 10, or 300 with listen.")]
        | None
    ) = None

    def __post_init__(self) -> None:
        if [self.port, self.process_id, self.core_file].count(None) != 2:
            raise ValueError("give one of port, processId and coreFile")
        # An editor's process picker gives the id as text.
        if self.process_id is not None and not str(self.process_id).isdecimal():
            raise ValueError("processId must be a process's number")

    @property
    def pid(self) -> int | None:
        return None if self.process_id is None else int(self.process_id)

    @property
    def target(self) -> str:
        return f"{self.address}:{self.port}" if self.port is not None else self.core_file or str(self.pid)
