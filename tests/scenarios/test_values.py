"""Values read the same on every engine, as Visual Studio shows them."""

from tests.support.debugging import each_engine


def types(variables):
    return {each.name: each.type for each in variables}


def test_primitives_strings_and_enums(debug):
    session = debug("Values.cs")

    stop = session.run_to("primitives")
    assert [(each.name, each.type, each.value) for each in stop.variables] == [
        ("yes", "bool", "true"),
        ("no", "bool", "false"),
        ("letter", "char", "97 'a'"),
        ("newline", "char", "10 '\\n'"),
        ("i8", "sbyte", "-128"),
        ("u8", "byte", "255"),
        ("i16", "short", "-32768"),
        ("u16", "ushort", "65535"),
        ("i32", "int", "-2147483648"),
        ("u32", "uint", "4294967295"),
        ("i64", "long", "-9223372036854775808"),
        ("u64", "ulong", "18446744073709551615"),
        ("single", "float", "0.1"),
        ("sum", "double", "0.30000000000000004"),
        ("whole", "double", "3"),
        ("nan", "double", "NaN"),
    ]
    assert not any(each.raw["variablesReference"] for each in stop.variables)

    stop = session.run_to("strings")
    assert stop.locals["lone"].lower() == r'"\ud800"'
    assert {name: value for name, value in stop.locals.items() if name != "lone"} == {
        "plain": '"text"',
        "empty": '""',
        "nothing": "null",
        "escaped": r'"a\"b\\c\n\t"',
        "wide": '"é漢😀"',
    }
    assert set(types(stop.variables).values()) == {"string"}

    stop = session.run_to("enums")
    assert stop.locals == {
        "colour": "Green",
        "unnamed": "42",
        "both": "Read | Write",
        "none": "None",
        "negative": "Below",
        "day": "Friday",
    }
    assert (stop["colour"].type, stop["day"].type) == ("Zoo.Colour", "System.DayOfWeek")


def test_structs_objects_and_arrays(debug):
    session = debug("Values.cs")
    point = {"X": "3", "Y": "4.5"}

    stop = session.run_to("objects")
    assert stop.locals == {
        "point": "{Zoo.Point}",
        "segment": "{Zoo.Segment}",
        "dog": "{Zoo.Dog}",
        "animal": "{Zoo.Dog}",
        "absent": "null",
        "boxed": "42",
        "boxedPoint": "{Zoo.Point}",
    }
    assert stop["point"].members == stop["boxedPoint"].members == stop["segment"]["To"].members == point
    assert types(stop["point"]) == {"X": "int", "Y": "double"}
    assert stop["segment"].members == {
        "Tag": "9",
        "From": "{Zoo.Point}",
        "To": "{Zoo.Point}",
        "Name": '"edge"',
    }
    dog = {"Name": '"Rex"', "legs": "4", "Friend": "{Zoo.Dog}", "Place": "{Zoo.Point}", "Coat": "Blue"}
    assert stop["dog"].members == stop["animal"].members == stop["dog"]["Friend"]["Friend"].members == dog
    assert stop["dog"]["Place"].members == point
    assert stop["absent"].raw["variablesReference"] == 0

    stop = session.run_to("in-struct")
    assert (stop["this"].members, stop.locals["extra"]) == (point, "1")

    stop = session.run_to("in-instance")
    assert list(stop.locals.items()) == [
        ("this", "{Zoo.Dog}"),
        ("steps", "5"),
        ("where", '"park"'),
        ("paces", "20"),
    ]
    assert stop["this"].members == dog

    stop = session.run_to("arrays")
    assert stop.locals == {
        "numbers": "{int[5]}",
        "none": "{int[0]}",
        "words": "{string[2]}",
        "points": "{Zoo.Point[2]}",
        "jagged": "{int[2][]}",
        "million": "{int[1000000]}",
    }
    numbers, million = stop["numbers"], stop["million"]
    assert (numbers.type, numbers.length, million.length) == ("int[]", 5, 1000000)
    assert numbers.members == {"[0]": "10", "[1]": "20", "[2]": "30", "[3]": "40", "[4]": "50"}
    assert stop["none"].members == {}
    assert stop["words"].members == {"[0]": '"one"', "[1]": "null"}
    assert stop["points"]["[1]"].members == {"X": "3", "Y": "4"}
    assert stop["jagged"]["[0]"].members == numbers.members
    assert [(each.name, each.value) for each in numbers.page(1, 2)] == [("[1]", "20"), ("[2]", "30")]

    # A page past the end is cut short. Passed on to the agent, it would abort the program.
    last = [(each.name, each.value) for each in million.page(999998, 100)]
    assert last == [("[999998]", "0"), ("[999999]", "7")]
    assert million.page(2000000, 10) == []
    assert session.finish() == 0


def test_arguments_and_only_the_locals_in_scope(debug):
    session = debug("Values.cs")

    stop = session.run_to("arguments")
    integers = {"a": "1", "b": "-2", "c": '"c"', "d": "true", "e": "101 'e'", "f": "-6", "g": "7"}
    assert stop.locals == integers | {"h": "{Zoo.Point}"} | {f"d{n}": f"{n}.5" for n in range(9)}
    assert stop["h"].members == {"X": "8", "Y": "0.5"}

    for marker, expected in [
        ("before-blocks", [("outer", "1")]),
        ("first-block", [("first", "2"), ("outer", "1"), ("twin", "3")]),
        ("second-block", [("outer", "1"), ("twin", '"four"')]),
        ("foreach", [("item", "5"), ("outer", "1")]),
        ("after-blocks", [("outer", "6")]),
    ]:
        assert sorted((each.name, each.value) for each in session.run_to(marker).variables) == expected


@each_engine
def test_a_decimal_constant_has_its_value_before_the_static_constructor_has_run(debug, tmp_path):
    code = "struct Tax { public const decimal Rate = 0.25m; public int Due; }\n"
    code += "class P { static int Main() { var tax = new Tax();\nreturn tax.Due; } }"
    (source := tmp_path / "Tax.cs").write_text(code)
    assert debug(source).run_to(3)["tax"]["Static members"].members == {"Rate": "0.25"}
