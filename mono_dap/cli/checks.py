"""The checks of `mono-dap doctor`."""

import os
import platform
import re
import shutil
import signal
import sys
from collections.abc import Iterator
from pathlib import Path

from elftools.common.exceptions import ELFError
from elftools.elf.elffile import ELFFile

from mono_dap import __version__
from mono_dap.cli.findings import Finding, ToolFailed, ask
from mono_dap.cli.trials import try_engines
from mono_dap.engine import launcher
from mono_dap.engine.errors import DebugError
from mono_dap.engine.native.backend.starting import Kind, find
from mono_dap.engine.native.linux import Binary
from mono_dap.engine.native.runtime.memory import BadMemory
from mono_dap.engine.native.runtime.mono import MARKER_SYMBOL, Mono
from mono_dap.symbols import Assembly, SymbolError

_YAMA = Path("/proc/sys/kernel/yama/ptrace_scope")
_CAP_SYS_PTRACE = 19


def examine(wanted_runtime: str | None, app: str | None) -> Iterator[Finding]:
    """Gives each finding as soon as it is made."""
    yield Finding("python", "ok", f"{platform.python_version()} at {sys.executable}, mono-dap {__version__}")
    mono, runtime = _runtime(wanted_runtime)
    yield mono
    compilers = _compilers(runtime)
    if compilers:
        yield Finding("compilers", "ok", ", ".join(compilers.values()))
    else:
        advice = "install one to build programs here (Debian: mono-mcs)"
        yield Finding("compilers", "warning", f"There is no mcs, csc, vbc or dotnet on PATH: {advice}.")
    found = {kind: _debugger(kind) for kind in ("gdb", "lldb")}
    debuggers = [kind for kind, finding in found.items() if finding and finding.status == "ok"]
    for kind, finding in found.items():
        yield finding or _absent_debugger(kind, needed=not debuggers)
    denied = _ptrace_denied()
    yield denied or yama(int(_YAMA.read_text()) if _YAMA.exists() else 0, privileged=_may_trace_all())
    if runtime:
        yield (layout := _layout(runtime))
        usable = not denied and layout.status != "warning"
        yield from try_engines(runtime, compilers, debuggers if usable else [])
    if app is not None:
        yield _symbols(app)


def _runtime(wanted: str | None) -> tuple[Finding, str | None]:
    def unusable(problem: str) -> tuple[Finding, None]:
        advice = "install Mono (Debian: mono-runtime) or give its path with --runtime"
        return Finding("mono", "error", f"{problem}: {advice}."), None

    if not (path := shutil.which(wanted or "mono")):
        return unusable(f"{wanted} does not exist or cannot be run" if wanted else "There is no mono on PATH")
    path = os.path.abspath(path)
    try:
        version = re.match(r"Mono .*?version (\S+)", ask(path, "--version"))
    except ToolFailed as error:
        return unusable(f"{path} does not run ({error})")
    return (
        (Finding("mono", "ok", f"{version[1]} at {path}"), path)
        if version
        else unusable(f"{path} is not Mono")
    )


def _compilers(runtime: str | None) -> dict[str, str]:
    folders = os.pathsep.join([*([os.path.dirname(runtime)] if runtime else []), *os.get_exec_path()])
    names = ("mcs", "csc", "vbc", "fsharpc", "dotnet")
    return {name: path for name in names if (path := shutil.which(name, path=folders))}


def _debugger(kind: Kind) -> Finding | None:
    try:
        _, path = find(kind, None)
    except DebugError:
        return None
    try:
        return Finding(kind, "ok", f"{ask(path, '--version')} at {path}")
    except ToolFailed as error:
        return Finding(kind, "warning", f"{path} does not run ({error}): install {kind} again.")


def _absent_debugger(kind: str, *, needed: bool) -> Finding:
    if needed:
        return Finding(
            kind, "warning", f"There is no {kind} on PATH: install gdb or lldb to debug native code."
        )
    return Finding(kind, "skipped", "Not on PATH; one of gdb and lldb is enough.")


def _ptrace_denied() -> Finding | None:
    """Traces a process of our own, since a container's filter shows in no file."""
    try:
        process = launcher.start([sys.executable, "-c", ""], env={}, inherited_fd=None, hold=True, adapter=0)
    except launcher.StartError as error:
        return Finding("ptrace", "warning", str(error))
    process.send_signal(signal.SIGKILL)
    process.wait()
    return None


def _may_trace_all() -> bool:
    match = re.search(rb"^CapEff:\s*(\w+)", Path("/proc/self/status").read_bytes(), re.MULTILINE)
    return bool(match and int(match[1], 16) >> _CAP_SYS_PTRACE & 1)


def yama(scope: int, *, privileged: bool) -> Finding:
    """What kernel.yama.ptrace_scope leaves us, where a program that we launch can be traced."""
    if scope == 0 or privileged:
        return Finding("ptrace", "ok", "Allowed, for running processes too.")
    return Finding(
        "ptrace",
        "warning",
        f"kernel.yama.ptrace_scope is {scope}, so launching works but attaching by process id does not:"
        " run `sudo sysctl kernel.yama.ptrace_scope=0`, or attach as root.",
    )


class _RuntimeFile:
    """The runtime's code as it would be in memory, which is all that the check of its layout reads."""

    def __init__(self, elf: ELFFile) -> None:
        self._elf = elf
        first = next(elf.iter_segments("PT_LOAD"))
        self.binary = Binary(elf, first["p_vaddr"] - first["p_offset"])

    def symbol(self, name: str) -> int | None:
        return self.binary.symbol(name)

    def read(self, address: int, size: int) -> bytes:
        for offset in self._elf.address_offsets(address):
            return os.pread(self._elf.stream.fileno(), size, offset).ljust(size, b"\0")
        raise BadMemory(address)


def _layout(runtime: str) -> Finding:
    unseen = Finding("layout", "skipped", f"{runtime} is a wrapper, so only trying the native engine tells.")
    try:
        with open(runtime, "rb") as file:
            target = _RuntimeFile(ELFFile(file))
            if target.symbol(MARKER_SYMBOL) is None:
                return unseen
            Mono(target, target.binary.machine)
    except OSError, ELFError:
        return unseen
    except DebugError as error:
        return Finding("layout", "warning", str(error))
    return Finding("layout", "ok", "The native engine knows this runtime's data structures.")


def _symbols(app: str) -> Finding:
    try:
        symbols = Assembly.open(app).require_symbols()
        paths = [document.path for document in symbols.documents]
        absent = [
            each.path
            for each in symbols.documents
            if not os.path.isfile(each.path) and symbols.embedded_source(each) is None
        ]
    except SymbolError as error:
        return Finding("symbols", "error", str(error))
    matched = f"{symbols.path or 'The embedded PDB'} matches {os.path.basename(app)}"
    if absent:
        return Finding(
            "symbols",
            "warning",
            f"{matched}, but {len(absent)} of {len(paths)} source files are not where they were built,"
            f' such as {absent[0]}: open their folder as "cwd", or set "sourceFileMap".',
        )
    return Finding("symbols", "ok", f"{matched}, and every source file is there.")
