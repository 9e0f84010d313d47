"""How values are shown, opened and changed."""

import pytest

from mono_dap.harness import RequestFailed
from tests.support.debugging import only

on_both_runtimes = only(format="pdb")
with_calls = only(engine="soft", format="pdb")
UNDISTURBED = 36


@pytest.fixture
def shown(debug):
    return debug("Shown.cs", flags=["-unsafe"])


@on_both_runtimes
def test_framework_values_need_no_call(shown):
    stop = shown.run_to("values")
    expected = {
        "byRef": "11",
        "output": '"out"',
        "price": "12.50",
        "day": "{2020-02-29 13:05:07.25}",
        "zoned": "{2020-02-29 23:00:00 -03:30}",
        "wait": "{-1.02:03:04.5000000}",
        "id": "{f81d4fae-7dec-11d0-a765-00a0c91e6bf6}",
        "some": "4",
        "none": "null",
        "size": '(3, "w")',
        "anonymous": '{ A = 1, B = "b" }',
        "done": "Status = RanToCompletion, Result = 42",
        "error": "{System.FormatException: bad}",
        "grid": "{int[2, 2]}",
        "shifted": "{int[5..6]}",
        "span": "{System.Span<int>[3]}",
    }
    assert {name: stop.locals[name] for name in expected} == expected
    assert (stop["none"].type, stop["size"].type) == ("int?", "(int Width, string Label)")
    assert stop["size"].members == {"Width": "3", "Label": '"w"'}
    assert stop["grid"].members == {"[0, 0]": "1", "[0, 1]": "2", "[1, 0]": "3", "[1, 1]": "4"}
    assert list(stop["shifted"].members) == ["[5]", "[6]"]
    assert stop["pointer"].members == {"*pointer": "255"}
    assert stop["span"].members == {"[0]": "7", "[1]": "8", "[2]": "9"}
    assert stop.top.scopes[1].members["perThread"] == "5"

    assert (
        len(stop.locals["huge"]) < 1100 and stop.evaluate("huge", "clipboard").value == f'"{"x" * 5000}end"'
    )
    assert [stop.evaluate(text).value for text in ("number,h", "output, nq", "-1,h", "some,raw")] == [
        "0x000000ff",
        "out",
        "0xffffffff",
        "4",
    ]
    arguments = {"variablesReference": stop["grid"].raw["variablesReference"], "format": {"hex": True}}
    assert stop.request("variables", arguments)["variables"][3]["value"] == "0x00000004"


@on_both_runtimes
def test_collections_are_read_from_their_fields_by_the_page(shown):
    stop = shown.run_to("collections")
    for name in [
        "set",
        "queue",
        "stack",
        "linked",
        "sorted",
        "keys",
        "values",
        "observed",
        "wrapped",
        "segment",
        "old",
    ]:
        elements = stop[name].page(0, 10)
        assert (stop.locals[name], [each.value for each in elements]) == ("Count = 3", ["1", "2", "3"]), name
        assert stop.evaluate(elements[1].raw["evaluateName"]).value == "2"
    for name in ("table", "pairs", "shared"):
        assert (stop[name]["[0]"].value, stop[name]["[0]"].members) == (
            "{[a, 1]}",
            {"Key": '"a"', "Value": "1"},
        )
    assert [each.name for each in stop["list"]][-2:] == ["[119]", "Raw View"]
    assert stop["list"]["Raw View"].members["_size"] == "120"
    assert (stop["big"].length, stop["big"].page(99998, 5)[-1].value) == (100000, "{[99999, v99999]}")
    for start in (0, 400, 600, 990):
        keys = [each["Key"].value for each in stop["holes"].page(start, 10)]
        assert keys == [str(2 * n + 1) for n in range(start, start + 10)]


@only(engine="soft", format="pdb", runtime="6.8")
def test_a_client_that_does_not_page_gets_ranges(debug):
    session = debug.adapter("Shown.cs")
    session.initialize(supportsVariablePaging=False, supportsVariableType=False)
    stop = session.launch(**debug.options(program=debug.build("Shown.cs", flags=["-unsafe"]))).run_to(
        "collections"
    )
    assert list(stop["list"].members) == ["[0..99]", "[100..119]", "Raw View"]
    assert stop["list"].type is None
    assert stop["big"]["[90000..99999]"]["[99900..99999]"].members["[99999]"] == "{[99999, v99999]}"


@with_calls
def test_attributes_and_to_string_shape_what_is_shown(shown):
    stop = shown.run_to("collections")
    assert [each.value for each in stop["unknown"]][:3] == ["1", "2", "3"] and stop.locals[
        "unknown"
    ] == "Count = 3"
    stop = shown.run_to("objects")
    assert (stop.locals["plain"], stop.locals["labelled"]) == ("{plain é}", 'box: 4 {x} "box"')
    assert (stop.locals["function"], stop.evaluate("plain,raw").value) == (
        "{Method = {Int32 Objects()}}",
        "{Plain}",
    )
    assert stop["bag"].members == {"Size": "2", "[0]": "0", "[1]": "0", "Raw View": ""}
    assert list(stop["bag"]["Raw View"].members) == ["store", "Secret"]
    derived = stop["derived"]
    assert derived.members == {
        "Twin (Base)": "1",
        "Twin": "2",
        "Place": "{Cell}",
        "Auto": "6",
        "Kind": '"derived"',
        "Static members": "",
    }
    assert derived.raw["namedVariables"] == 6 and derived["Static members"].members == {
        "Limit": "9",
        "Made": "3",
    }
    for row in [
        *derived.children()[:-1],
        *derived["Static members"],
        *derived["Place"],
        *stop["ages"]["[0]"],
    ]:
        assert stop.evaluate(row.raw["evaluateName"]).value == row.value
    assert shown.finish() == UNDISTURBED


@with_calls
def test_looking_is_safe(shown):
    stop = shown.run_to("objects")
    shown.set_breakpoints("in-getter")
    assert "Results View" in stop["lazy"].members
    for forbidden in ("Keep()", "letter = 'b'", "letter++"):
        with pytest.raises(RequestFailed, match="hover"):
            stop.evaluate(forbidden, "hover")
    assert (stop.evaluate("Moody.Asked + enumerated").value, stop.evaluate("letter").value) == ("0", "97 'a'")

    members = stop["moody"].members
    assert members["Fine"] == "1" and "InvalidOperationException: no" in members["Throws"]
    assert "timed out" in members["Loops"] and "timed out" in members["Blocks"]
    assert "recursing" in members["Recurses"] and "recursing" in members["Describes"]

    slow = shown.client.send("evaluate", {"expression": "moody.Blocks", "frameId": stop.top.raw["id"]})
    assert stop.threads
    shown.client.request("cancel", {"requestId": slow})
    with pytest.raises(RequestFailed, match="cancelled"):
        shown.client.response(slow)
    assert stop.evaluate("plain.ToString()").value == '"plain é"'
    assert shown.finish() == UNDISTURBED + 100


@with_calls
def test_a_lazy_sequence_is_enumerated_only_on_request_and_not_for_ever(shown):
    rows = shown.run_to("objects")["lazy"]["Results View"].children()
    assert ([row.value for row in rows[:2]], len(rows), rows[-1].name) == (["1", "2"], 1001, "…")


@on_both_runtimes
def test_setting_variables_and_expressions(shown):
    stop = shown.run_to("objects")

    def assign(parent, name, value):
        arguments = {"variablesReference": parent.raw["variablesReference"], "name": name, "value": value}
        return stop.request("setVariable", arguments)["value"]

    place = stop["derived"]["Place"]
    assert assign(stop.top.scopes[0], "letter", "98 'b'") == "98 'b'"
    assert (assign(place, "Row", "letter - 'a' + 1"), place.members["Row"]) == ("2", "2")
    assert assign(stop["derived"], "Auto", "10") == "10"
    arguments = {"expression": "cells[1].Column", "value": "100", "frameId": stop.top.raw["id"]}
    assert stop.request("setExpression", arguments)["value"] == "100"
    with pytest.raises(RequestFailed, match="Cannot convert string to int"):
        assign(place, "Row", '"two"')
    assert shown.finish() == 142


@only(engine="soft", format="pdb", runtime="6.12")
def test_completions(shown):
    stop = shown.run_to("objects")

    def complete(text):
        arguments = {"text": text + " + 1", "column": len(text) + 1, "frameId": stop.top.raw["id"]}
        return {each["label"]: each["type"] for each in stop.request("completions", arguments)["targets"]}

    assert complete("1 + labe") == {"labelled": "variable", "Labelled": "class"}
    assert complete("Keep(derived.K") == {"Kind": "property"}
    assert {"Substring", "Split"} <= complete("ages.Keys.ToString().s").keys()
    assert (
        complete("Math.Ma") == {"Max": "method"} and complete("System.Collections.Gen")["Generic"] == "module"
    )
    assert (
        complete("nothing.") == {} and "Made" in complete("Derived.") and "Twin" not in complete("Derived.")
    )
