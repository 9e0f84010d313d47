"""Runs the scripts in vscode-extension/test, which need that folder's packages."""

import json
import subprocess

from tests.support import toolchain

EXTENSION = toolchain.ROOT / "vscode-extension"


def require_packages():
    toolchain.tool("node")
    if not (EXTENSION / "node_modules").exists():
        toolchain.missing(
            "vscode-extension has no node_modules; scripts/test installs them given Node.js 26."
        )


def run(*command, timeout=100, **options):
    result = subprocess.run(
        command, stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=timeout, **options
    )
    assert result.returncode == 0, result.stdout + result.stderr


def run_script(name, timeout=100, **arguments):
    """The script asserts for itself, and gets `arguments` as JSON."""
    require_packages()
    run("node", EXTENSION / "test" / name, json.dumps(arguments, default=str), timeout=timeout)
