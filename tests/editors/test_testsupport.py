"""The server under @vscode/debugadapter-testsupport, a client that shares no code with it."""

import sys
from pathlib import Path

from mono_dap.harness.markers import markers
from tests.support import node, toolchain


def test_a_session_from_launch_to_exit():
    source = toolchain.PROGRAMS / "Interop.cs"
    node.run_script(
        "client.mjs",
        adapter=Path(sys.executable).with_name("mono-dap"),
        program=toolchain.compile_csharp(source),
        source=source,
        lines=markers(source),
        libraries=toolchain.compile_c("interop.c").parent,
    )
