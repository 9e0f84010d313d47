"""Libraries are read when they matter, and not while the program waits for them to load."""

import ctypes
import os
import select
import shutil

import pytest

from tests.support.debugging import each_engine, events, only

APP = "class App\n{\n    static int Main()\n    {\n        return Lib.Get(); // @call\n    }\n}\n"
LIB = "public class Lib\n{\n    public static int Get()\n    {\n        return 7; // @get\n    }\n}\n"
HOST = """class Host { static int Main() {
    System.Console.WriteLine("ready");
    System.Console.ReadLine();
    return (int)System.Reflection.Assembly.Load("Lib").GetType("Lib").GetMethod("Get").Invoke(null, null);
} }"""
TIDY = """using System.IO;
class Tidy { static int Main() {
    Directory.CreateDirectory("made");
    foreach (var name in new[] { "Lib.dll", "Lib.dll.mdb" }) File.Copy(name, "made/" + name);
    var library = System.Reflection.Assembly.LoadFile(Path.GetFullPath("made/Lib.dll"));
    var get = library.GetType("Lib").GetMethod("Get");
    get.Invoke(null, null);
    Directory.Delete("made", true);
    return (int)get.Invoke(null, null); // @again
} }"""
IN_ACCESS = 1


@pytest.fixture
def launch(debug, tmp_path):
    """Starts a program whose library, built from Lïb.cs, is in tmp_path."""
    (tmp_path / "App.cs").write_text(APP)
    (tmp_path / "Lïb.cs").write_text(LIB)
    library = debug.build(tmp_path / "Lïb.cs", library=True, name="Lib")
    program = debug.build(tmp_path / "App.cs", references=[library])
    for file in (*library.parent.glob("Lib.*"), *program.parent.glob("App.*")):
        shutil.copy(file, tmp_path)
    return lambda: debug.adapter(tmp_path / "App.cs").launch(**debug.options(program=tmp_path / "App.exe"))


@only(runtime="6.12")
def test_a_library_that_no_breakpoint_is_in_has_its_status_and_takes_one_later(launch, tmp_path):
    session = launch()
    session.run_to("call")
    (module,) = (body["module"] for _, body in events(session, "module") if body["module"]["name"] == "Lib")
    assert (module["symbolStatus"], module["version"]) == ("Symbols loaded.", "0.0.0.0")
    assert os.path.dirname(module["symbolFilePath"]) == str(tmp_path)
    assert session.set_breakpoints("get", source=tmp_path / "Lïb.cs")[0].verified
    assert session.resume().top.name == "Lib.Get()"


@only(engine="soft", runtime="6.12")
def test_a_library_is_taken_as_it_is_at_its_load_and_not_as_it_was_at_the_start(debug, tmp_path):
    def install(source, text, **how):
        (tmp_path / source).write_text(text)
        shutil.copytree(debug.build(tmp_path / source, **how).parent, tmp_path, dirs_exist_ok=True)

    install("Host.cs", HOST)
    install("Old.cs", LIB, library=True, name="Lib")
    for name in ("Junk.dll", "Junk.pdb"):
        (tmp_path / name).write_text("MZ")
    (tmp_path / "New.cs").write_text(LIB)
    session = debug.adapter(tmp_path / "New.cs").launch(**debug.options(program=tmp_path / "Host.exe"))
    session.set_breakpoints("get")
    session.start()
    session.wait_output("ready")
    install("New.cs", LIB, library=True, name="Lib")
    session.type("")
    assert session.wait_stop().path == str(tmp_path / "New.cs")


@each_engine
def test_a_library_that_the_program_writes_and_deletes_keeps_its_symbols(debug, tmp_path):
    (tmp_path / "Tidy.cs").write_text(TIDY)
    (tmp_path / "Lib.cs").write_text(LIB)
    shutil.copytree(debug.build(tmp_path / "Lib.cs", library=True).parent, tmp_path, dirs_exist_ok=True)
    session = debug(tmp_path / "Tidy.cs", cwd=str(tmp_path))
    session.run_to("again")
    assert session.run_to("get", tmp_path / "Lib.cs").top.name == "Lib.Get()"


@each_engine
def test_a_library_keeps_its_symbols_when_it_is_replaced_during_a_stop(launch, tmp_path):
    libc = ctypes.CDLL(None)
    with open(libc.inotify_init(), "rb", buffering=0) as reads:
        libc.inotify_add_watch(reads.fileno(), bytes(tmp_path / "Lib.dll.mdb"), IN_ACCESS)
        session = launch()
        session.run_to("call")
        assert select.select([reads], [], [], 20)[0]
    for file in tmp_path.glob("Lib.dll*"):
        file.unlink()
    stop = session.step_in()
    assert (stop.top.name, stop.path) == ("Lib.Get()", str(tmp_path / "Lïb.cs"))
