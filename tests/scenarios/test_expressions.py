"""The language, construct by construct. A row is `expression → value`, or `→ !words of the error`."""

from tests.support.debugging import only
from tests.support.evaluating import outcome

READS = r"""
boxed is int n && n > 40 → true
boxed is > 40 and < 50 → true
boxed is not (string or null) → true
boxed is 42L → false
color is Color.Green → true
color is Color.Red or Color.Blue → false
maybe is null → true
count is var c && c == 7 → true
pet is Dog { Tricks: 2, At.X: 0, Friend: null } d ? d.Name : "" → "Rex"
other is { } → false
(count, text) is (7, "hello") → true
double.NaN is Missing → true
ratio is NotNaN → true
words.Any(each => each is string count) ? count : 0 → 7
(from n in (numbers is var all ? all : null) select all.Length).Sum() → 16
count is argument → !needs a constant
count switch { < 5 => "few", int k when k > 6 => "many", _ => "some" } → "many"
boxed switch { string => 1, int => 2L } → 2
count switch { 1 => 1 } → !No arm
(1, "a").Item2 → "a"
(left: 1, right: 2).right → 2
(count, 2L) == (7, 2) → true
(1, 2, 3, 4, 5, 6, 7, 8) != (1, 2, 3, 4, 5, 6, 7, 9) → true
(((long, string))(1, null)).Item1 → 1
$"{count,3}|{text,-6}|{{{color}}}\t" → "  7|hello |{Green}\t"
$@"\{count}""x" → "\\7\"x"
@"a\b".Length → 3
text[^1] == 'o' → true
text[1..^1] → "ell"
text[..2] + text[3..] + text[..] → "helohello"
text[3..1] → !ArgumentOutOfRange
numbers[^2] + list[^1] → 23
numbers?[^1] → 4
grid[1, 0] → 3
*cells + cells[1] + *(cells + 1) → 35
at->Y → 9
cells != null → true
*zero → !NullReference
*wild → !0x12345678
span.Length + span[1] → 5
span[2] → !IndexOutOfRange
sizeof(Point) + sizeof(decimal) → 24
sizeof(Segment) → !unmanaged
pet.Tricks + 1 → 3
pet.Bones.Count → 0
pet.Wings → !no member
words.Select(pet => pet.Tricks).First() → !no member
words.Select(each => pet.Tricks).First() → 2
ages["bob"] + ages.Count → 42
ages.ContainsKey("eve") → false
ages["eve"] → !KeyNotFound
names.ContainsKey(3) → false
names[1L << 40] + names[-1] → "bigminus"
new Point().X → 0
new Point { Y = 4 }.Y → 4
new int?(3) + 1 → 4
new IDisposable() → !cannot be created
Limit = 1 → !constant
dog.Legs = 1 → !read-only
text.Length = 1 → !read-only
new Point().X = 2 → !cannot be assigned
count = "a" → !Cannot convert
small += 1000 → !Cannot convert
other.Age = 1 → !NullReference
numbers[4] = 1 → !IndexOutOfRange
words[0] = 1 → !ArrayTypeMismatch
count + → !Syntax error
"""
CALLS = r"""
new Point(3, 4).Sum → 7
new Dog { Name = "Bo", At = { X = 2 }, Bones = { 1, 2 } }.Bones[1] → 2
new List<long> { 1, 2 }.Count → 2
new Dictionary<int, string> { { 1, "a" } }[1] + new Dictionary<int, string> { [2] = "b" }[2] → "ab"
new string('a', 3) → "aaa"
new DateTime(2020, 2, 3).Day → 3
new Point(1) → !No constructor
new int[3].Length → 3
new[] { 1, 2.5 }[0] → 1
new int[,] { { 1, 2 }, { 3, 4 } }[1, 0] → 3
new byte[2, 3, 4, 5].Length → 120
(new int[2][])[1] → null
new int?[] { 1, null }[0] → 1
new int[-count] → !Overflow
numbers[1..3][1] → 3
$"{count:D3} {255,4:X}" → "007   FF"
int.TryParse("12", out var parsed) ? parsed + 1 : 0 → 13
ages.TryGetValue("ann", out int age) && age == 30 → true
int.TryParse("x", out _) → false
int.TryParse("1", count) → !No overload
add(2) + add.Invoke(3) → 7
typeof(Dictionary<,>).Name → "Dictionary`2"
typeof(List<>).IsGenericTypeDefinition → true
string.Concat("a\0b", "\ud800").Length → 4
pet.Fetch() + pet.Sound() → "9woof"
"""
WRITES = """
count = 8 → 8
count += 2 → 10
count++ + count → 21
--count → 10
argument <<= 2 → 12
++small → 0
ratio *= 2 → 3
maybe ??= 4 → 4
maybe ??= 5 → 4
++maybe → 5
maybe = null → null
color++ → Green
captured = 6 → 6
shared = 50 → 50
total -= 3 → -2
point.X = 9 → 9
segment.From.Y = 3 → 3
points[1].Y += 5 → 5
dog.At.X = 2 → 2
dog.Age += 3 → 3
pet.Tricks = 8 → 8
numbers[0] = numbers[^1] = 6 → 6
grid[1, 1]++ → 4
(other = dog) == pet → true
dog.Name = null → null
segment.From.Y + points[1].Y + dog.At.X + other.Age + dog.Tricks + numbers[3] + grid[1, 1] → 32
segment.Label + dog.Name + maybe + small + ratio → "s03"
"""
SOFT_WRITES = r"""
text += "!" → "hello!"
nothing ??= "a\0" → "a\0"
boxed = 1.5 → 1.5
note = "new" → "new"
list[0] += 1 → 11
ages["eve"] = 1 → 1
spot.Sum = 20 → 20
points[0].Move(4) → ...
(dog.Friend = new Dog()).Legs → 4
segment.Label = text → "hello!"
Swap(ref numbers[1], ref numbers[2]) → ...
int.TryParse("77", out grid[0, 0]) → true
GC.Collect() → ...
$"{segment.Label}{nothing.Length} {boxed} {list[0]} {ages["eve"]} {spot.X}" → "hello!2 1.5 11 1 11"
points[0].X + numbers[1] + grid[0, 0] + dog.Friend.Legs → 88
"""
NATIVE_REFUSALS = """
text = "new" → !soft
dog.Friend = dog → !soft
new Dog() → !soft
"""


def check(session, table, context="watch"):
    wrong = []
    for row in table.strip().splitlines():
        text, expected = row.split(" → ")
        value, of = outcome(session, text, context)
        if expected.startswith("!"):
            agrees = of is None and expected[1:] in value
        else:
            agrees = of is not None and expected in (value, "...")
        if not agrees:
            wrong.append(f"{row}, not {value}")
    assert not wrong, "\n".join(wrong)


def stopped(debug):
    session = debug("Expressions.cs", flags=["-unsafe"])
    session.run_to("stop")
    return session


def test_what_needs_no_call(debug):
    check(stopped(debug), READS)


@only(engine="soft")
def test_what_needs_calls(debug):
    check(stopped(debug), CALLS)


def test_the_program_sees_assignments(debug):
    session = stopped(debug)
    check(session, "count = 1 → !hover\ncount++ → !hover\nboxed is int n && n > 1 → true", "hover")
    check(session, WRITES + (SOFT_WRITES if debug.engine == "soft" else NATIVE_REFUSALS).lstrip())
    assert session.finish() == 0
    assert "seen 12 10 6 9 6 -2 Blue" in session.output
    assert f"caller 50 {'new' if debug.engine == 'soft' else 'old'}" in session.output


def test_a_hoisted_local_can_be_assigned(debug):
    session = debug("Expressions.cs", flags=["-unsafe"])
    session.run_to("async")
    is_refused = (debug.engine, debug.format) == ("soft", "mdb")
    check(session, "hoisted += 4 → " + ("!async method" if is_refused else "5"))
    assert session.finish() == 0
    assert f"hoisted {1 if is_refused else 5}" in session.output


@only(engine="soft")
def test_a_variable_is_read_again_if_a_call_may_have_changed_it(debug):
    stop = debug("Aliases.cs", flags=["-unsafe"]).run_to("stop")
    for name in ("local", "argument", "reference", "captured"):
        assert stop.evaluate(f"-{name} + Change() + plain + {name}").value == "2", name
    assert stop.evaluate("-plain + Change() + (plain = 5) * 0 + Change() + plain").value == "4"
