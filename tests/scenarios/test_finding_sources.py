"""The editor's files are matched to what the symbols name, wherever the program was built."""

import shutil
from pathlib import Path

import pytest

from tests.support.debugging import assert_explains, once, only

from_roslyn = only(engine="soft", format="pdb", runtime="6.12")
UTIL = "static class {0}\n{{\n    public static int Get()\n    {{\n        return 1; // @get\n    }}\n}}\n"
MAIN = "class App\n{\n    static int Main()\n    {\n        return A.Get() + B.Get(); // @main\n    }\n}\n"


@pytest.fixture
def project(tmp_path):
    root = tmp_path / "my prøject"
    for name, text in {"App.cs": MAIN, "a/Util.cs": UTIL.format("A"), "b/Util.cs": UTIL.format("B")}.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    return root


def launch(debug, root, flags=(), after_build=lambda: None, **options):
    program = debug.build([root / "App.cs", root / "a/Util.cs", root / "b/Util.cs"], flags=flags)
    after_build()
    return debug.adapter().launch(**debug.options(program=program, **options))


def assert_stops_only_in_b(session, root):
    session.set_breakpoints("get", source=root / "b/Util.cs")
    stop = session.resume()
    assert [(f.name, f.path) for f in stop.frames] == [
        ("B.Get()", str(root / "b/Util.cs")),
        ("App.Main()", str(root / "App.cs")),
    ]
    assert session.finish() == 2


@from_roslyn
@pytest.mark.parametrize("built_at", ["/_/", "C:\\Build\\Src\\", "./", "/nowhere/ci/"])
def test_sources_built_elsewhere_are_found_without_a_map(debug, project, built_at):
    assert_stops_only_in_b(launch(debug, project, [f"-pathmap:{project}/={built_at}"]), project)


@only(engine="soft", runtime="6.8")
def test_a_moved_checkout_with_other_line_ends_is_not_called_edited(debug, project, tmp_path):
    moved = tmp_path / "moved"

    def move():
        project.rename(moved)
        for path in moved.rglob("*.cs"):
            path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n"))

    session = launch(debug, project, after_build=move)
    assert_stops_only_in_b(session, moved)
    assert session.output_of("console") == ""


@once
def test_every_frame_keeps_the_editors_spelling_through_a_symlink(debug, project, tmp_path):
    (link := tmp_path / "link").symlink_to(project)
    assert_stops_only_in_b(launch(debug, project), link)


@from_roslyn
def test_a_map_ignores_the_letter_case_of_windows_paths(debug, project):
    def lower():
        (project / "App.cs").rename(project / "app.cs")

    flags = [f"-pathmap:{project}/=C:\\Build\\"]
    session = launch(debug, project, flags, lower, sourceFileMap={"c:/build": str(project)}, stopAtEntry=True)
    assert session.resume().path == str(project / "app.cs")


@once
def test_a_copy_is_not_taken_for_a_file_that_still_exists(debug, project, tmp_path):
    copy = Path(shutil.copytree(project, tmp_path / "copy"))
    session = launch(debug, project)
    (breakpoint,) = session.set_breakpoints("main", source=copy / "App.cs")
    assert session.finish() == 2
    assert_explains(breakpoint.message, str(project / "App.cs"), "sourceFileMap")
    assert_stops_only_in_b(launch(debug, project, sourceFileMap={str(project): str(copy)}), copy)


@from_roslyn
def test_an_edited_file_binds_by_its_path_and_is_flagged(debug, project):
    util = project / "b/Util.cs"
    session = launch(
        debug, project, [f"-pathmap:{project}/=/_/"], lambda: util.write_text(util.read_text() + "//")
    )
    (breakpoint,) = session.set_breakpoints("get", source=util)
    stop = session.resume()
    assert (stop.top.name, stop.top.raw["source"]["origin"]) == ("B.Get()", "changed since the build")
    assert_explains(breakpoint.message, "changed", "rebuild")
    assert f"{util} has changed" in session.output_of("console")


@once
def test_a_file_is_no_longer_flagged_after_a_rebuild_and_a_restart(debug, project):
    util = project / "b/Util.cs"
    session = launch(debug, project, after_build=lambda: util.write_text(util.read_text() + "//"))
    (breakpoint,) = session.set_breakpoints("get", source=util)
    assert "origin" in session.resume().top.raw["source"]
    session.restart(**debug.options(program=debug.build([project / "App.cs", project / "a/Util.cs", util])))
    assert ("origin" in session.wait_stop().top.raw["source"], breakpoint.message) == (False, None)


@from_roslyn
def test_listing_the_loaded_sources_does_not_keep_a_frame_from_its_file(debug, project):
    session = launch(debug, project, [f"-pathmap:{project}/=/_/"], cwd=str(project), stopAtEntry=True)
    session.resume()
    session.client.request("loadedSources", {})
    session.next()
    assert session.step_in().path == str(project / "a/Util.cs")


@from_roslyn
def test_real_ambiguity_is_reported(debug, project, tmp_path):
    (stray := tmp_path / "Util.cs").write_text(UTIL.format("C"))
    session = launch(debug, project, [f"-pathmap:{project}/=/_/"])
    (breakpoint,) = session.set_breakpoints("get", source=stray)
    assert session.finish() == 2
    assert_explains(breakpoint.message, "/_/a/Util.cs", "/_/b/Util.cs", "sourceFileMap")


@only(engine="soft", runtime="6.12")
def test_line_directives_lead_to_a_file_of_any_extension(debug, tmp_path):
    (page := tmp_path / "Page.tmpl").write_text("<p>\n<%= total %>\n</p>\n")
    code = 'class P { static int Main() {\nint total = 4;\n#line 2 "Page.tmpl"\nreturn total;\n} }'
    (source := tmp_path / "Page.cs").write_text(code)
    stop = debug(source).run_to(2, source=page)
    assert (stop.path, stop.locals) == (str(page), {"total": "4"})


@only(engine="soft", runtime="6.12")
def test_an_optimized_build_is_named_with_its_fix(debug):
    session = debug("Fields.cs", flags=["-optimize+"])
    session.finish()
    assert_explains(session.output_of("console").strip(), "Fields", "optimizations", "-optimize-")


@from_roslyn
def test_a_windows_pdb_is_named_with_its_fix(debug, tmp_path):
    program = Path(shutil.copy(debug.build("Fields.cs"), tmp_path))
    program.with_suffix(".pdb").write_bytes(b"Microsoft C/C++ MSF 7.00\r\n\x1aDS" + bytes(4096))
    session = debug.adapter("Fields.cs").launch(**debug.options(program=program))
    (breakpoint,) = session.set_breakpoints("large")
    session.finish()
    assert_explains(breakpoint.message, "Windows PDB", "portable")
    assert "Windows PDB" in session.output_of("console")
