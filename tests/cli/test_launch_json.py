"""Reading a launch.json."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mono_dap.cli.launch_json import MAX_BYTES, ConfigurationError, load

LAUNCH = {"name": "App", "type": "mono", "request": "launch"}


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    folder = tmp_path_factory.mktemp("launch") / "Mon café" / ".vscode"
    folder.mkdir(parents=True)
    return folder / "launch.json"


def read(path, *configurations, name=None, **overrides):
    path.write_text(json.dumps({"configurations": configurations}))
    return load(path, name, overrides).options


def test_a_file_as_windows_editors_save_it(path):
    text = """// Use IntelliSense, "really"
    {"configurations": [
        {"name": "Other", "type": "node", "program": "${file}"}, /* not
        ours */ {"name": "App", "type": "mono", "request": "launch", "args": ["http://a/*b*/,]",], // c
        },
    ],}"""
    path.write_text(text, encoding="utf-8-sig", newline="\r\n")
    assert load(path, None, {}) == ("launch", {"args": ["http://a/*b*/,]"]}, path.parent.parent, ())


def test_a_name_matches_however_its_accents_were_typed(path):
    assert read(path, LAUNCH, LAUNCH | {"name": "Cafe\u0301 🐒", "cwd": "a"}, name="Café 🐒") == {"cwd": "a"}


def test_variables(path, monkeypatch):
    monkeypatch.setenv("HOME", "/home/me")
    monkeypatch.setenv("SET", "\\1 ${file}")
    monkeypatch.delenv("UNSET", raising=False)
    args = ["${workspaceFolderBasename}${/}a", "${userHome}", "${env:SET}", "${env:UNSET}", "${OTHER}"]
    assert read(
        path, LAUNCH | {"args": args, "sourceFileMap": {"${workspaceRoot}": "${workspaceFolder}"}}
    ) == {
        "args": ["Mon café/a", "/home/me", "\\1 ${file}", "", "${OTHER}"],
        "sourceFileMap": {str(path.parent.parent): str(path.parent.parent)},
    }


def test_the_linux_block_and_then_the_command_line_win(path):
    blocks = {"linux": {"cwd": "b", "engine": "soft"}, "windows": {"cwd": "${file}"}}
    configuration = LAUNCH | {"cwd": "a", "program": "${file}"} | blocks
    overrides = {"program": "${cwd}.exe", "engine": "native"}
    assert read(path, configuration, **overrides) == {"cwd": "b"} | overrides


@pytest.mark.parametrize(
    ("configurations", "name", "words"),
    [
        ([LAUNCH | {"processId": "${command:pickProcess}"}], None, '"processId" uses .* only an editor'),
        ([LAUNCH | {"args": ["${fileDirname}"]}], None, "fileDirname.* only an editor"),
        ([LAUNCH, LAUNCH | {"name": "B"}], None, 'several .* --name one of "App", "B"'),
        ([LAUNCH], "B", 'named "B"; give --name one of "App"'),
        ([LAUNCH, LAUNCH], "App", "rename one"),
        ([LAUNCH | {"type": "coreclr"}, 3], None, '"type": "mono"'),
        ([LAUNCH | {"request": "run"}], None, '"launch" or "attach"'),
    ],
)
def test_a_configuration_that_cannot_be_used(path, configurations, name, words):
    with pytest.raises(ConfigurationError, match=words):
        read(path, *configurations, name=name)


@pytest.mark.parametrize(
    ("data", "words"),
    [
        (b'{\n"a": 1\n"b": 2}', "line 3"),
        (b"", '"configurations" list'),
        (b"[]", '"configurations" list'),
        ("{}".encode("utf-16"), "save it as UTF-8"),
        (b"[" * 5000, "too deeply"),
        (b" " * (MAX_BYTES + 1), "KiB"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_file_that_cannot_be_read(path, data, words):
    path.write_bytes(data)
    with pytest.raises(ConfigurationError, match=words):
        load(path, None, {})


@given(st.lists(st.text().filter(lambda text: "${" not in text), max_size=3))
def test_text_without_variables_arrives_unchanged(path, args):
    assert read(path, LAUNCH | {"args": args}) == {"args": args}
