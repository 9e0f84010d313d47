"""Runs the manual. Each page's `sh` and `python` blocks run in order, in a copy of examples/."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import msgspec
import pytest

from mono_dap.debugger.options import AttachOptions, LaunchOptions
from tests.support import toolchain

PAGES = [toolchain.ROOT / "README.md", *sorted((toolchain.ROOT / "docs").glob("*.md"))]
SURVEY_EXIT_CODE = 3
KINDS = {"launch": LaunchOptions, "attach": AttachOptions}


def blocks(page, *languages):
    found = re.findall(r"^```(\w*)\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)
    return [(language, text) for language, text in found if language in languages]


def pages_with(*languages):
    pages = [page for page in PAGES if blocks(page, *languages)]
    return pytest.mark.parametrize("page", pages, ids=lambda page: page.name)


@pages_with("sh", "python")
def test_the_examples_run(page, tmp_path):
    for tool in ("mcs", "gcc", "gdb"):
        toolchain.tool(tool)
    folder = shutil.copytree(toolchain.ROOT / "examples", tmp_path / "examples")
    env = os.environ | {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
    for number, (language, text) in enumerate(blocks(page, "sh", "python")):
        script = folder / f"test_block_{number}.py"
        script.write_text(text)
        runner = [sys.executable, *(["-m", "pytest"] if "def test_" in text else [])]
        command = ["sh", "-e"] if language == "sh" else runner
        result = subprocess.run(
            [*command, script], cwd=folder, env=env, input="", capture_output=True, text=True, timeout=60
        )
        assert result.returncode in (0, SURVEY_EXIT_CODE) and "mono-dap:" not in result.stderr, (
            text + result.stdout + result.stderr
        )


@pages_with("json")
def test_the_configurations_are_valid(page):
    examples = [json.loads(text) for _, text in blocks(page, "json") if text.startswith('{ "type": "mono"')]
    for example in examples:
        kind = KINDS[example["request"]]
        msgspec.convert(example, kind)
        assert set(example) <= {"type", "request", "name", *kind.__struct_encode_fields__}


def test_the_reference_has_every_option():
    text = (toolchain.ROOT / "docs/configuration.md").read_text()
    options = {name for kind in KINDS.values() for name in kind.__struct_encode_fields__}
    assert set(re.findall(r"^\| `(\w+)` \|", text, re.MULTILINE)) == options


def test_links_lead_somewhere():
    for page in PAGES:
        prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(), flags=re.DOTALL)
        for target, anchor in re.findall(r"\]\((?!https?:)([^)#]+)#?([^)]*)\)", prose):
            path = page.parent / target
            assert path.exists(), f"{page.name} links to {target}"
            headings = re.findall(r"^#+ (.*)", path.read_text(), re.MULTILINE) if anchor else []
            assert not anchor or anchor in [each.lower().replace(" ", "-") for each in headings]
