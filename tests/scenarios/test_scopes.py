"""Variables appear once, under their source names, wherever the compiler has put them."""

from tests.support import toolchain
from tests.support.debugging import only

THIS = "{Captures}"
OUTER = {"this": THIS, "argument": "2", "outer": "30"}
CAPTURES = [
    ("method", OUTER | {"plain": "2", "index": "0", "inner": "5", "first": ...}),
    ("lambda", OUTER | {"x": "3", "own": "4", "second": ..., "inner": "5"}),
    ("nested", OUTER | {"own": "4", "inner": "5"}),
    ("after", OUTER | {"plain": "2"}),
    ("iterator", {"this": THIS, "limit": "1", "total": "8", "step": "1"}),
    ("second-loop", {"this": THIS, "limit": "1", "total": "8", "step": "9"}),
    ("iterated", {"this": THIS, "limit": "1", "total": "8"}),
    (
        "async",
        {
            "this": THIS,
            "label": '"tag"',
            "before": "7",
            "shared": "2",
            "read": ...,
            "after": "12",
            "later": "null",
        },
    ),
    ("async-lambda", {"amount": "4", "mine": "6", "shared": "2", "label": '"tag"'}),
    ("generic", {"item": '"text"'}),
]


def assert_locals(session, marker, expected, optional=()):
    """An ellipsis stands for any value."""
    found = {name: value for name, value in session.run_to(marker).locals.items() if name not in optional}
    assert found == {name: found.get(name) if value is ... else value for name, value in expected.items()}, (
        marker
    )
    assert len(session.stop.variables) == len(session.stop.locals)


def test_closures_iterators_and_async_methods(debug):
    session = debug("Captures.cs")
    for marker, expected in CAPTURES:
        # mcs records no constants, and lets its lambdas reach a `this` that they do not use.
        assert_locals(session, marker, expected, {"Limit", *["this"] * (marker == "async-lambda")})
        if marker == "method":
            assert session.stop.locals.get("Limit") == {"pdb": "3", "mdb": None}[debug.format]
            assert list(session.stop.locals)[:3] == ["this", "argument", "plain"]


@only(format="pdb", runtime="6.12")
def test_local_functions(debug):
    session = debug("LocalFunctions.cs")
    shared = {"this": "{LocalFunctions}", "argument": "1", "outer": "30"}
    assert_locals(session, "outside", shared | {"size": ...})
    assert_locals(session, "inside", shared | {"amount": "3"})
    assert [frame.name for frame in session.stop.frames[:1]] == ["LocalFunctions.Run.Add(int amount)"]


@only(format="pdb")
def test_visual_basic_stops_steps_and_shows_locals(debug):
    program = toolchain.compile_vb("Captures.vb")
    session = debug.adapter("Captures.vb").launch(**debug.options(program=program))
    shared = {"this": "{Basket}", "argument": "1", "outer": "30"}
    assert_locals(session, "method", shared | {"Total": "0", "plain": '"text"', "add": ...})
    line = session.stop.line
    assert session.step_in().top.name == "Basket.lambda(int amount)"
    assert_locals(session, "lambda", shared | {"amount": "2"})
    assert session.step_out().line == line
    assert_locals(session, "iterator", {"this": "{Basket}", "limit": "1", "sum": "7", "index": "1"})
    assert_locals(session, "async", {"this": "{Basket}", "label": '"tag"', "before": "7", "read": ...})
    assert session.stop.top.name == "Basket.Wait(string label)"


@only(format="pdb")
def test_fsharp_stops_steps_and_shows_locals(debug):
    program = toolchain.compile_fsharp("Captures.fs")
    session = debug.adapter("Captures.fs").launch(**debug.options(program=program))
    assert_locals(session, "function", {"argument": "1", "outer": "31", "add": ...}, {"outer (shadowed)"})
    assert session.step_in().top.name.startswith("Captures.apply(")
    assert_locals(session, "lambda", {"amount": "2", "sum": "33", "argument": "1", "outer": "31"})
    assert session.stop.top.name == "Captures.add.lambda(int amount)"
    assert session.next().top.name != "Captures.add.lambda(int amount)"
    assert_locals(session, "sequence", {"limit": "1", "first": "2"}, {"next"})
    assert session.finish() == 0
