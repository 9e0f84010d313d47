"""What a launch configuration can say."""

from typing import Annotated, Literal

from msgspec import Meta, Struct


class Options(Struct, kw_only=True, rename="camel"):
    engine: Annotated[
        Literal["soft", "native"],
        Meta(description="soft uses Mono's debugger agent; native uses gdb and reads the process's memory."),
    ] = "soft"
    native_debugger_path: Annotated[
        str | None, Meta(description="The native debugger's executable, if it is not on PATH.")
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


class LaunchOptions(Options, kw_only=True):
    program: Annotated[str, Meta(description="The assembly to run.")]
    args: Annotated[tuple[str, ...], Meta(description="The program's arguments, passed exactly.")] = ()
    cwd: Annotated[str | None, Meta(description="The working directory. Default: the program's folder.")] = (
        None
    )
    env: Annotated[
        dict[str, str | None], Meta(description="Environment variables to add, or with null to remove.")
    ] = {}
    runtime_executable: Annotated[
        str | None, Meta(description="The Mono runtime. Default: mono from PATH.")
    ] = None
    runtime_args: Annotated[tuple[str, ...], Meta(description="Arguments for the runtime itself.")] = ()
