"""The pytest plugin, as another project's test run sees it."""

import os
import subprocess
import sys

TESTS = """
import sys

def test_nothing_is_loaded_unasked():
    assert "mono_dap.pytest_plugin" in sys.modules
    assert not {"mono_dap.harness", "msgspec", "trio"} & set(sys.modules)

def test_passes(dap_session):
    assert dap_session.initialize(clientID="from-the-pass")

def test_fails(dap_session):
    dap_session.initialize(clientID="from-the-failure")
    dap_session.client.send("launch", {"env": {"TOKEN": "hush".upper()}})
    assert dap_session.ended
"""


def run_pytest(folder, *arguments):
    (folder / "test_theirs.py").write_text(TESTS)
    # Other plugins would only slow the run down.
    command = [sys.executable, "-m", "pytest", "-p", "mono_dap", "-rA", *arguments]
    env = os.environ | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    return subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True, timeout=60).stdout


def test_only_a_failure_shows_its_transcript(tmp_path):
    report = run_pytest(tmp_path)
    assert "1 failed, 2 passed" in report
    assert report.count("DAP transcript") == 1
    assert '"clientID":"from-the-failure"' in report
    assert '"env":{"TOKEN":"…"}' in report
    assert "HUSH" not in report


def test_the_adapter_is_a_setting_that_the_command_line_overrides(tmp_path):
    (tmp_path / "pytest.ini").write_text("[pytest]\nmono_dap_adapter = './from ini' --flag\n")
    assert "Cannot start the adapter ./from ini:" in run_pytest(tmp_path, "-k", "passes")
    assert "the adapter ./other:" in run_pytest(tmp_path, "-k", "passes", "--mono-dap-adapter=./other")
