"""The wheel, installed in an environment that has only what it declares, and run outside the checkout."""

import ast
import importlib.metadata
import json
import shutil
import subprocess
import sys
import sysconfig
import tomllib
import zipfile
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from mono_dap.harness import line_of
from tests.support import toolchain

PACKAGE = toolchain.ROOT / "mono_dap"
DECLARED = tomllib.loads((toolchain.ROOT / "pyproject.toml").read_text())["project"]["dependencies"]


def run(*command, cwd, status=0):
    result = subprocess.run(command, cwd=cwd, capture_output=True, text=True, timeout=100)
    assert result.returncode == status, result.stdout + result.stderr
    return result.stdout


def link_dependencies(requirements, site):
    """Takes them from our own environment, so that the test needs no network."""
    for requirement in map(Requirement, requirements):
        if requirement.marker is None or requirement.marker.evaluate({"extra": ""}):
            distribution = importlib.metadata.distribution(requirement.name)
            for name in {file.parts[0] for file in distribution.files} - {"..", "__pycache__"}:
                if not (site / name).exists():
                    (site / name).symlink_to(distribution.locate_file(name))
            link_dependencies(distribution.requires or [], site)


def test_the_wheel_is_complete_and_debugs_with_every_engine(tmp_path):
    run(sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path, cwd=toolchain.ROOT)
    (wheel,) = tmp_path.glob("*.whl")
    with zipfile.ZipFile(wheel) as archive:
        shipped = set(archive.namelist())
    files = [path for path in PACKAGE.rglob("*") if path.is_file() and "__pycache__" not in path.parts]
    expected = {str(path.relative_to(toolchain.ROOT)) for path in files}
    assert {name for name in shipped if ".dist-info/" not in name} == expected
    assert {"mono_dap/py.typed", "mono_dap/engine/native/backend/inside_lldb/server.py"} <= shipped
    assert any(name.endswith(".dist-info/licenses/LICENSE") for name in shipped)

    home = tmp_path / "an environment"
    run(sys.executable, "-m", "venv", "--without-pip", home, cwd=tmp_path)
    link_dependencies(DECLARED, Path(sysconfig.get_path("purelib", "venv", {"base": str(home)})))
    pip = [sys.executable, "-m", "pip", "--python", home / "bin" / "python"]
    run(*pip, "install", "--no-index", wheel, cwd=tmp_path)

    mono_dap = home / "bin" / "mono-dap"
    source = shutil.copy(toolchain.PROGRAMS / "Orders.cs", tmp_path)
    run(toolchain.tool("mcs"), "-debug", source, cwd=tmp_path)
    job = ["run", "Orders.exe", "--break", f"Orders.cs:{line_of(source, 'return')}", "--print", "sum * 101"]
    assert "2121" in run(mono_dap, *job, cwd=tmp_path, status=21)
    checks = json.loads(run(mono_dap, "doctor", "--json", cwd=tmp_path))["checks"]
    assert {"native-gdb", "native-lldb", "mixed-gdb"} <= {c["name"] for c in checks if c["status"] == "ok"}


def test_every_dependency_is_imported():
    modules = set()
    for path in PACKAGE.rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import):
                modules.update(alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom) and node.module:
                modules.add(node.module)
    providers = importlib.metadata.packages_distributions()
    used = {canonicalize_name(name) for each in modules for name in providers.get(each.partition(".")[0], ())}
    assert {canonicalize_name(Requirement(text).name) for text in DECLARED} <= used
