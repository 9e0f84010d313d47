"""The extension's manifest, and the installed .vsix in real VS Code: code-server, seen through Chromium."""

import contextlib
import json
import os
import re
import secrets
import shlex
import shutil
import signal
import subprocess
import sys
import zipfile
from pathlib import Path
from urllib.parse import quote

import pytest

from mono_dap.harness.markers import markers
from tests.support import node, toolchain

SCRIPTS = toolchain.ROOT / "scripts"
SETTINGS = {
    "breadcrumbs.enabled": False,
    "chat.disableAIFeatures": True,
    "debug.internalConsoleOptions": "neverOpen",
    "debug.toolBarLocation": "commandCenter",
    "editor.minimap.enabled": False,
    "editor.stickyScroll.enabled": False,
    "extensions.ignoreRecommendations": True,
    "telemetry.telemetryLevel": "off",
    "window.title": "${rootName}",
    "workbench.colorTheme": "Dark Modern",
    "workbench.secondarySideBar.defaultVisibility": "hidden",
    "workbench.startupEditor": "none",
}


def test_the_manifest_has_the_options_of_the_server():
    node.run(sys.executable, SCRIPTS / "vscode-schema", "--check")


def test_options_are_described_and_snippets_use_only_them():
    (debugger,) = json.loads((node.EXTENSION / "package.json").read_text())["contributes"]["debuggers"]
    requests = {name: each["properties"] for name, each in debugger["configurationAttributes"].items()}
    assert [name for each in requests.values() for name in each if not each[name].get("description")] == []
    for body in (snippet["body"] for snippet in debugger["configurationSnippets"]):
        assert body.keys() - requests[body["request"]].keys() == {"name", "type", "request"}


@pytest.mark.timeout(400)
def test_debugging_in_vs_code(tmp_path):
    node.require_packages()
    browser, mono = toolchain.tool("chromium"), toolchain.tool("mono")
    toolchain.tool("gdb")
    editor = Editor(tmp_path)
    folder = project(tmp_path / "Interop")
    vsix = tmp_path / "mono-dap.vsix"
    node.run(SCRIPTS / "build-vsix", vsix)
    assert len([name for name in zipfile.ZipFile(vsix).namelist() if name.endswith(".whl")]) == 1
    node.run_script("names.mjs")
    editor.install(vsix)

    waiting = toolchain.compile_csharp(Path(__file__).with_name("Waiting.cs"))
    with editor.serving() as url, started([mono, waiting]) as program:
        assert program.stdout.readline() == "ready\n"
        node.run_script(
            "workbench.mjs",
            timeout=240,
            url=f"{url}?folder={quote(str(folder))}",
            password=editor.password,
            browserPath=browser,
            lines=markers(folder / "Interop.cs") | markers(folder / "interop.c"),
            pid=program.pid,
            screenshot=os.environ.get("MONO_DAP_SCREENSHOT"),
            failure=tmp_path / "failure.png",
        )


def project(folder):
    """A user's folder: Interop.cs and interop.c, built in place."""
    folder.mkdir()
    for name in ("Interop.cs", "interop.c"):
        shutil.copy(toolchain.PROGRAMS / name, folder)
    node.run(toolchain.tool("mcs"), "-debug", "Interop.cs", cwd=folder)
    node.run(toolchain.tool("gcc"), "-g", "-shared", "-fPIC", "-o", "libinterop.so", "interop.c", cwd=folder)
    return folder


class Editor:
    """A code-server with a home of its own, no gallery, and this mono-dap first on its PATH."""

    def __init__(self, home):
        prefix = Path(os.environ.get("MONO_DAP_CODE_SERVER") or toolchain.CACHE / "code-server").absolute()
        # conda-forge's code-server runs the first node on PATH, and needs the one beside it.
        path = os.pathsep.join([str(Path(sys.executable).parent), str(prefix / "bin"), os.environ["PATH"]])
        program = shutil.which("code-server", path=path) or toolchain.missing(
            "code-server is not on PATH; set MONO_DAP_CODE_SERVER to its prefix, or let .ci/run install it."
        )
        self.password = secrets.token_hex()
        self.command = [program, "--user-data-dir", home / "data", "--extensions-dir", home / "extensions"]
        self.env = {"PATH": path, "HOME": str(home), "PASSWORD": self.password, "EXTENSIONS_GALLERY": "{}"}
        # Extensions get their environment from a login shell, which may set PATH afresh.
        (home / ".profile").write_text(f"export PATH={shlex.quote(path)}\n")
        self.env["SHELL"] = "/bin/sh"
        for scope in ("User", "Machine"):
            (home / "data" / scope).mkdir(parents=True)
            (home / "data" / scope / "settings.json").write_text(json.dumps(SETTINGS))

    def install(self, vsix):
        node.run(*self.command, "--install-extension", vsix, env=self.env)

    @contextlib.contextmanager
    def serving(self):
        flags = [f"--disable-{each}" for each in ("telemetry", "update-check", "workspace-trust", "proxy")]
        with started([*self.command, "--bind-addr", "127.0.0.1:0", *flags], env=self.env) as server:
            urls = (re.search(r"listening on (http://\S+)", line) for line in server.stdout)
            yield next(filter(None, urls))[1]


@contextlib.contextmanager
def started(command, env=None):
    pipe = subprocess.PIPE
    with subprocess.Popen(command, env=env, stdin=pipe, stdout=pipe, text=True, process_group=0) as process:
        try:
            yield process
        finally:
            os.killpg(process.pid, signal.SIGKILL)
