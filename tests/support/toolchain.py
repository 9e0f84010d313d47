"""The real runtimes and compilers that tests run against, and a cache of what they build.

A tool that is absent skips the test that asks for it. With CI=true it fails that test instead.
"""

import fcntl
import functools
import hashlib
import os
import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
CACHE = ROOT / ".cache"
PROGRAMS = ROOT / "tests" / "programs"
MONO_612 = Path(os.environ.get("MONO_DAP_MONO612") or CACHE / "mono-6.12").absolute()
DOTNET = Path(os.environ.get("MONO_DAP_DOTNET") or CACHE / "dotnet").absolute()

RUNTIMES = ("6.8", "6.12")
FORMATS = ("mdb", "pdb")


def missing(reason):
    """Ends a test that cannot run on this machine."""
    if os.environ.get("CI") == "true":
        pytest.fail(reason, pytrace=False)
    pytest.skip(reason)


def tool(name):
    """The path of a program on PATH."""
    return Path(shutil.which(name) or missing(f"{name} is not on PATH; scripts/test installs it."))


def mono_612_tool(name):
    """The path of a program that ships with Mono 6.12, such as csc or vbc."""
    path = MONO_612 / "bin" / name
    if not path.exists():
        missing(f"Mono 6.12 has no {path}; set MONO_DAP_MONO612 to its prefix, or let .ci/run install it.")
    return path


@functools.cache
def runtime(version):
    """The `mono` executable of one of RUNTIMES, without debug information, as users have it."""
    if version == "6.8":
        return tool("mono")
    assert version == "6.12", version
    original, strip = mono_612_tool("mono-sgen"), tool("strip")

    def build(folder):
        (folder / "bin").mkdir()
        _run([strip, "-o", folder / "bin" / "mono", original])
        # Mono finds its libraries and configuration relative to its own executable.
        for name in ("lib", "etc"):
            (folder / name).symlink_to(MONO_612 / name)

    return _cached("mono", [_identity(original)], build) / "bin" / "mono"


def compile_csharp(sources, symbol_format="mdb", *, flags=(), references=(), library=False, name=None):
    """Builds an assembly with its symbols (mcs for "mdb", csc for "pdb") and returns its path.

    `sources` is a path or a list of paths; relative ones are in tests/programs. `references` are
    assemblies, which are copied beside the result. The folder is shared: copy it to change anything.
    """
    sources, references = _sources(sources), [Path(path) for path in references]
    if symbol_format == "mdb":
        command = [tool("mcs"), "-debug"]
    else:
        assert symbol_format == "pdb", symbol_format
        command = [mono_612_tool("csc"), "-nologo", "-debug:portable"]
    command += ["-target:library" if library else "-target:exe", *flags]
    command += [f"-r:{path}" for path in references]
    output = (name or sources[0].stem) + (".dll" if library else ".exe")

    def build(folder):
        for path in references:
            for file in (path, path.with_suffix(".pdb"), path.with_name(path.name + ".mdb")):
                if file.exists():
                    shutil.copy(file, folder)
        _run([*command, f"-out:{folder / output}", *sources])

    return _cached(output, _key(command, sources + references), build) / output


def compile_modern_csharp(sources, *, flags=()):
    """Builds a program for Mono, with a Portable PDB, using the Roslyn of the .NET SDK."""
    command = [*_sdk_compiler("Roslyn/bincore/csc.dll"), "-nologo", "-noconfig", "-nostdlib"]
    return _compile_program([*command, "-debug:portable", *_class_libraries(), *flags], sources)


def compile_vb(sources, *, flags=()):
    """Builds a Visual Basic program with a Portable PDB."""
    # Mono ships no Microsoft.VisualBasic.dll that runs, so the compiler embeds the core of it.
    command = [mono_612_tool("vbc"), "-nologo", "-noconfig", "-nostdlib", "-vbruntime*", "-debug:portable"]
    command += ["-optioninfer+", '-define:_MYTYPE="Empty"']
    return _compile_program([*command, *_class_libraries(), *flags], sources)


def compile_fsharp(sources, *, flags=()):
    """Builds an F# program for Mono, with a Portable PDB and FSharp.Core.dll beside it."""
    dotnet, compiler = _sdk_compiler("FSharp/fsc.dll")
    core = compiler.with_name("FSharp.Core.dll")
    command = [dotnet, compiler, "--nologo", "--noframework", "--nocopyfsharpcore", "--debug:portable"]
    command += ["--optimize-", "--tailcalls-", f"-r:{core}"]
    command += _class_libraries("System.Numerics", "Facades/netstandard", "Facades/System.Runtime")
    return _compile_program([*command, *flags], sources, out="--out:", beside=[core])


def _sdk_compiler(path):
    root = DOTNET / "lib" / "dotnet"
    compilers = sorted(root.glob(f"sdk/*/{path}"))
    if not compilers:
        missing(f"{DOTNET} has no .NET SDK; set MONO_DAP_DOTNET to its prefix, or let .ci/run install it.")
    # Run directly, a compiler starts no server, restores no package and sends no telemetry.
    return root / "dotnet", compilers[-1]


def _class_libraries(*more):
    """References to the libraries of the older runtime, so that the result runs on both."""
    folder = runtime("6.8").resolve().parents[1] / "lib" / "mono" / "4.5"
    return [f"-r:{folder / name}.dll" for name in ("mscorlib", "System", "System.Core", *more)]


def _compile_program(command, sources, out="-out:", beside=()):
    sources = _sources(sources)
    output = f"{sources[0].stem}.exe"

    def build(folder):
        for path in beside:
            shutil.copy(path, folder)
        quiet = {"DOTNET_EnableDiagnostics": "0", "DOTNET_SYSTEM_GLOBALIZATION_INVARIANT": "1"}
        _run([*command, f"{out}{folder / output}", *sources], os.environ | quiet | {"HOME": str(folder)})

    return _cached(output, _key(command, sources), build) / output


def compile_c(sources, *, flags=(), name=None):
    """Builds a shared library with debug information and returns the path of its libNAME.so."""
    sources = _sources(sources)
    command = [tool("gcc"), "-g", "-O0", "-shared", "-fPIC"]
    output = f"lib{name or sources[0].stem}.so"

    def build(folder):
        _run([*command, "-o", folder / output, *sources, *flags])

    return _cached(output, _key([*command, *flags], sources), build) / output


def compile_host(source):
    """Builds a C program that is linked with libmono."""
    sources = _sources(source)
    command = [tool("gcc"), "-g", "-I/usr/include/mono-2.0"]

    def build(folder):
        _run([*command, "-o", folder / "host", *sources, "-lmonosgen-2.0"])

    return _cached("host", _key(command, sources), build) / "host"


def _sources(sources):
    return [PROGRAMS / path for path in ([sources] if isinstance(sources, str | Path) else sources)]


def _identity(path):
    status = path.stat()
    return path.resolve(), status.st_size, status.st_mtime_ns


def _key(command, inputs):
    # Symbol files record where their sources are, so paths count as well as contents.
    return [_identity(command[0]), command, [(path, path.read_bytes()) for path in inputs]]


def _cached(name, key, build):
    """The folder that `build` filled for this key. It runs once, however many processes ask."""
    folder = CACHE / "built" / f"{name}-{hashlib.sha256(repr(key).encode()).hexdigest()[:16]}"
    folder.parent.mkdir(parents=True, exist_ok=True)
    with open(f"{folder}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        done = folder / ".done"
        if not done.exists():
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir()
            build(folder)
            done.touch()
    return folder


def _run(command, env=None):
    result = subprocess.run(
        command, env=env, stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=100
    )
    if result.returncode:
        pytest.fail(f"{' '.join(map(str, command))} failed:\n{result.stdout}{result.stderr}", pytrace=False)
