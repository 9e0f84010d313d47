"""The plugin of adapters/nvim in headless Neovim, with the real nvim-dap where NVIM_DAP_PATH names one."""

import contextlib
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from mono_dap.harness import line_of
from tests.support import agents, toolchain
from tests.support.running import SOURCE as STUCK
from tests.support.running import running

ORDERS = toolchain.PROGRAMS / "Orders.cs"
PRELUDE = """
local given = vim.json.decode(vim.env.GIVEN)
vim.opt.runtimepath:append(given.plugins)
local user = dofile(given.user)
local seen = user.seen
local _, dap = pcall(require, "dap")
"""
EPILOGUE = "\nvim.fn.writefile({ vim.json.encode(seen) }, given.report)"


@pytest.fixture
def project(tmp_path):
    folder = tmp_path / "my café"
    folder.mkdir()
    return folder


@pytest.fixture
def neovim(tmp_path, project):
    """Runs Lua in the project's folder, and gives what it put in `seen`."""
    nvim = shutil.which("nvim") or toolchain.missing("nvim is not on PATH; .ci/run installs it.")

    def run(script, plugins=(), **given):
        report, file = tmp_path / "seen.json", tmp_path / "script.lua"
        file.write_text(PRELUDE + script + EPILOGUE)
        given |= {"plugins": [toolchain.ROOT / "adapters" / "nvim", *plugins], "report": report}
        given["user"] = Path(__file__).with_name("neovim_user.lua")
        env = {f"XDG_{kind}_HOME": str(tmp_path / kind) for kind in ("CONFIG", "DATA", "STATE", "CACHE")}
        env["PATH"] = os.pathsep.join([os.path.dirname(sys.executable), os.environ["PATH"]])
        result = subprocess.run(
            [nvim, "--clean", "--headless", "-l", file],
            cwd=project,
            env=os.environ | env | {"GIVEN": json.dumps(given, default=str)},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=90,
        )
        assert result.returncode == 0, result.stderr
        return json.loads(report.read_text())

    return run


@pytest.fixture
def with_dap(neovim):
    """The same, with nvim-dap loaded and the plugin set up."""
    # Not toolchain.missing: nvim-dap is in no package registry, so CI lacks it too.
    path = os.environ.get("NVIM_DAP_PATH") or pytest.skip("Set NVIM_DAP_PATH to a checkout of nvim-dap.")
    setup = 'require("mono-dap").setup()\n'
    return lambda script, **given: neovim(setup + script, [os.path.abspath(path)], **given)


def build(source, folder):
    shutil.copytree(toolchain.compile_csharp(source).parent, folder)


def test_setup_without_nvim_dap_says_what_to_install(neovim):
    (notice,) = neovim('require("mono-dap").setup()')["notices"]
    assert "mfussenegger/nvim-dap" in notice


def test_health_shows_the_doctors_findings_and_the_lack_of_nvim_dap(neovim):
    health = neovim("seen.health = user.health()")["health"]
    assert "ERROR nvim-dap is not installed" in health
    assert "OK soft: Stopped at a breakpoint" in health


@pytest.mark.parametrize(("command", "advice"), [("/no/mono-dap", "Cannot find"), ("true", "gave no report")])
def test_health_explains_a_wrong_command(neovim, command, advice):
    script = 'require("mono-dap").setup({ command = given.command }); seen.health = user.health()'
    assert advice in neovim(script, command=command)["health"]


def test_setup_keeps_the_users_configurations_and_adds_its_own_once(with_dap):
    seen = with_dap("""
        dap.configurations.cs = { { name = "Mine" } }
        require("mono-dap").setup()
        require("mono-dap").setup({ command = "/no/mono-dap" })
        seen.names = vim.tbl_map(function(each) return each.name end, dap.configurations.cs)
        seen.health = user.health()
        dap.run({ type = "mono", request = "launch", name = "Mine" })
        user.wait("notice", function() return #seen.notices > 0 end)
    """)
    assert seen["names"][:2] == ["Mine", "Mono: launch"]
    assert len(seen["names"]) == len(set(seen["names"]))
    assert "OK nvim-dap has the adapter" in seen["health"]
    assert "Cannot find /no/mono-dap" in seen["notices"][0]


@pytest.mark.parametrize("name", ["Mono: launch", "Mono: launch with native code"])
def test_launch_finds_the_program_then_stops_steps_and_ends(with_dap, project, name):
    build(ORDERS, project / "bin" / "Debug")
    build(ORDERS, project / "obj")
    script = """
        user.break_at(given.source, given.line)
        user.answer(given.name)
        seen.first = user.stop_after(dap.continue)
        seen.second = user.stop_after(dap.step_over)
        user.end_after(dap.continue)
    """
    seen = with_dap(script, source=ORDERS, line=line_of(ORDERS, "multiply"), name=name)
    assert seen["first"]["locals"]["count"] == "3"
    assert (seen["second"]["file"], seen["second"]["line"]) == ("Orders.cs", line_of(ORDERS, "return"))
    assert seen["second"]["locals"]["sum"] == "21"
    assert seen["exit_code"] == 21


def test_terminal_is_a_real_one_that_takes_input(with_dap, project):
    source = project / "Asks.cs"
    source.write_text("""using System;
        class Asks { static int Main(string[] args) {
            bool piped = Console.IsInputRedirected || Console.IsOutputRedirected;
            Console.WriteLine("Who is " + args[0] + "?");
            string name = Console.ReadLine();
            return name.Length; // @answered
        } }""")
    build(source, project / "a")
    build(ORDERS, project / "b")
    script = """
        user.break_at(given.source, given.line)
        user.answer("Mono: launch in a terminal", "a/Asks.exe", '"out there"')
        seen.stop = user.stop_after(function()
          dap.continue()
          local terminal
          user.wait("question", function()
            terminal = vim.iter(vim.api.nvim_list_bufs()):find(function(b) return vim.bo[b].channel > 0 end)
            return terminal and user.text_of(terminal):find("Who is out there?", 1, true) ~= nil
          end)
          vim.fn.chansend(vim.bo[terminal].channel, "me\\n")
        end)
        user.end_after(dap.continue)
    """
    seen = with_dap(script, source=source, line=line_of(source, "answered"))
    assert seen["offered"][1] == ["a/Asks.exe", "b/Orders.exe"]
    assert (seen["stop"]["locals"]["piped"], seen["stop"]["locals"]["name"]) == ("false", '"me"')
    assert seen["exit_code"] == 2


def test_launch_json_of_vs_code_is_offered(with_dap, project):
    build(ORDERS, project / "bin")
    (project / ".vscode").mkdir()
    (project / ".vscode" / "launch.json").write_text("""{
        // Shared with VS Code.
        "version": "0.2.0",
        "configurations": [{
            "name": "Shop", "type": "mono", "request": "launch", "args": [], "env": {},
            "program": "${workspaceFolder}/bin/Orders.exe", "cwd": "${workspaceFolder}", "stopAtEntry": true
        }]
    }""")
    seen = with_dap(
        'user.answer("Shop"); seen.stop = user.stop_after(dap.continue); user.end_after(dap.continue)'
    )
    opening_brace = line_of(ORDERS, "first") - 1
    assert (seen["stop"]["file"], seen["stop"]["line"]) == ("Orders.cs", opening_brace)
    assert seen["exit_code"] == 21


def test_attach_to_a_port(with_dap):
    port, assembly = agents.free_port(), toolchain.compile_csharp(ORDERS)
    script = """
        user.break_at(given.source, given.line)
        user.answer("Mono: attach to a port", given.port)
        seen.stop = user.stop_after(dap.continue)
        user.end_after(dap.disconnect)
    """
    with contextlib.closing(agents.Program(toolchain.tool("mono"), assembly, port, "server=y")) as program:
        seen = with_dap(script, source=ORDERS, line=line_of(ORDERS, "return"), port=str(port))
        assert program.process.wait(20) == 21
    assert seen["stop"]["locals"]["sum"] == "21"


def test_a_wrong_port_or_a_cancelled_prompt_starts_nothing(with_dap):
    script = """
        vim.cmd.edit("Program.cs")
        for _, answers in ipairs({ { "Mono: attach to a port", "http" }, { "Mono: launch", false } }) do
          seen.notices = {}
          user.answer(unpack(answers))
          dap.continue()
          user.wait("notice", function() return vim.list_contains(seen.notices, "Run aborted") end)
          seen.first = seen.first or seen.notices[1]
        end
        seen.sessions = vim.tbl_count(dap.sessions())
    """
    seen = with_dap(script)
    assert '"http" is not a port' in seen["first"]
    assert seen["sessions"] == 0


@pytest.mark.parametrize("target", ["process", "core"])
def test_picked_process_or_core_shows_its_stacks(with_dap, project, target):
    script = """
        vim.cmd.edit(given.source)
        user.answer(unpack(given.answers))
        user.stop_after(dap.continue)
        seen.frames = user.request("stackTrace", { threadId = 1 }).stackFrames
        user.end_after(dap.disconnect)
    """
    with running(
        toolchain.tool("mono"), toolchain.compile_csharp(STUCK), project, with_flags=True
    ) as program:
        if target == "process":
            seen = with_dap(script, source=STUCK, answers=["Mono: attach to a process", f"{program.pid} "])
            offered = {int(label.split()[0]): label for label in seen["offered"][1]}
            assert "Stuck.exe" in offered[program.pid] and os.getpid() not in offered
        else:
            seen = with_dap(script, source=STUCK, answers=["Mono: open a core file", program.gcore().name])
        program.assert_unharmed()
    main = next(frame for frame in seen["frames"] if frame["name"].startswith("Stuck.Main("))
    assert main["line"] == line_of(STUCK, "serve")
