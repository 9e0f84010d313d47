"""Lambdas, LINQ and extension methods give what the same expressions give when compiled into the program."""

import pytest

from tests.support.debugging import assert_explains, only
from tests.support.evaluating import outcome

WITHOUT_CALLS = """
numbers.Where(n => n > limit).Count()
numbers.Where((n, i) => i % 2 == 0).Select((n, i) => n * i)
numbers.Select((int n) => { return n / 2L; }).ToList()
numbers.Where(delegate(int n) { return n < 3; }).ToArray()[1]
numbers.SelectMany(a => numbers.Take(2).Select(b => a * b + limit))
numbers.Select(a => numbers.Take(2).Select(b => a + b)).ToList().SelectMany(x => x)
numbers.Skip(2).SkipWhile(n => n > 3).TakeWhile(n => n != 6).Append(0).Prepend(7).Reverse()
numbers.Distinct().Union(new_numbers).Except(numbers.Take(1)).Intersect(numbers.Concat(new_numbers))
numbers.Zip(words, (n, w) => w + n)
numbers.Select(n => 10 / (n - 9)).First()
numbers.Select(n => 10 / (n - 9)).Last(n => n > 99)
numbers.Sum() + numbers.Min() + numbers.Max(n => -n)
numbers.Sum(n => int.MaxValue)
numbers.Sum(n => (byte)n)
numbers.Average()
numbers.Average(n => n * 0.5f)
numbers.Max(n => (char)(n + 64))
numbers.Take(0).Max()
numbers.Take(0).DefaultIfEmpty(8).Single()
numbers.Single(n => n == 1)
numbers.First(n => n > 99)
numbers.ElementAt(99)
numbers.ElementAtOrDefault(99) + numbers.Last() + numbers.LastOrDefault(n => n < 2)
numbers.Aggregate((a, b) => a * b)
numbers.Aggregate(0L, (a, b) => a + b, a => a * 2.0)
numbers.Contains(9) && numbers.Any() && !numbers.All(n => n > 1) && numbers.SequenceEqual(numbers.ToList())
numbers.ToHashSet().Contains(4)
numbers.ToLookup(n => n % 2)[1]
numbers.ToDictionary(n => n)
numbers.GroupBy(n => n % 3, (k, g) => k + ":" + g.Sum())
numbers.Select(n => new { n, Odd = n % 2 == 1 }).Distinct().Last().ToString()
maybe.Sum()
maybe.Max()
maybe.Average()
maybe.OrderBy(n => n)
missing.Count()
missing?.Where(n => n > 0).Count()
things.OfType<string>()
things.Cast<int>().ToList()
words.OrderBy(w => w)
words.OrderByDescending(w => w.Length).ThenBy(w => w[0])
words[0].Count(c => c == 'p')
string.Join("-", numbers.Where(n => n > 2))
Enumerable.Range(1, 4).Concat(System.Linq.Enumerable.Repeat(7, 2)).Concat(Enumerable.Empty<int>())
Enumerable.Range(0, int.MaxValue).Where(n => n > 5).Take(2)
items.Count(i => i.Price > 2)
items.Sum(i => i.Price)
items.Average(i => i.Price)
items.OrderBy(i => i.Price).First().Name
items.GroupBy(i => i.Kind).Select(g => g.Key + "=" + g.Count())
items.ToDictionary(i => i.Name, i => i.Price)["b"]
items.ToDictionary(i => i.Name).Keys.Last()
items.Select(i => (i.Name, Sort: i.Kind)).OrderBy(t => t.Sort).Last().Name
items.GroupBy(i => (i.Kind, i.Price > 2)).Select(g => g.Key.Kind)
items.OrderBy(i => (i.Kind, -i.Price)).Select(i => $"{i.Name}:{i.Kind}")
pairs.Where(p => p.low > 1).Sum(p => p.high)
things.Count(t => t is string s && s.Length > 1)
new[] { 1, 2, 3 }.Select(n => n * 2).Last()
items.Concat(items).Distinct().Count()
items.Find(i => i.Price > 2).Name
items.FindAll(i => i.Kind == 1).Count
items.FindLastIndex(i => i.Kind == 1) + items.FindIndex(1, i => i.Kind == 1)
items.Exists(i => i.Name == "c") && !items.TrueForAll(i => i.Kind == 1)
items.ConvertAll(i => i.Name)
Array.FindAll(numbers, n => n > 4)
Array.ConvertAll(numbers, n => n * 1.5)
ages.Where(p => p.Value > 30).Select(p => p.Key)
ages.Values.Max()
many.Where(i => i.Kind == 3).Sum(i => i.Price)
((Func<int, int>)(n => n + limit))(2)
from n in numbers where n > 2 orderby n % 2, n descending select n * 2
from n in numbers let square = n * n where square > 9 select square - n
from a in numbers from b in new_numbers where a < b select a + b
from i in items group i.Name by i.Kind into g orderby g.Key descending select g.First()
from i in items join n in numbers on i.Kind equals n select i.Name + n
from i in items join n in numbers on i.Kind equals n into g select g.Count()
from int n in things select n
"""
WITH_CALLS = """
Endless().Where(n => n % 2 == 1).Take(3)
numbers.Where(isEven)
numbers.Select(Twice).ToList()[2]
numbers.Select(Math.Abs)
words.Select(w => w.ToUpper()).Distinct()
new List<int>(numbers.Where(n => n > 3)).Count
words.Distinct(StringComparer.OrdinalIgnoreCase)
words.OrderBy(w => w, StringComparer.Ordinal)
words.Select(w => "é-" + w).Concat(words).OrderBy(w => w)
words.Select(w => w.Length).ToList().LastIndexOf(3)
versions.Distinct().OrderByDescending(v => v).Select(v => v.Major)
versions.Max().Minor
items[0].Doubled()
numbers.Second()
numbers.Where(n => n > 3).Second()
Total(numbers.Where(n => n > 3).ToList())
words.ToDictionary(w => w, w => w.Length).ContainsValue(3)
Pick(1, 2L)
linked.Select(n => n + 1)
"""
PROGRAM = """
using System; using System.Collections; using System.Collections.Generic; using System.Linq; using Helpers;
namespace Helpers { static class More {
    public static decimal Doubled(this Item item) { return item.Price * 2; }
    public static T Second<T>(this IEnumerable<T> all) { return all.ElementAt(1); }
} }
class Item { public string Name { get; set; } public decimal Price; public int Kind; }
class Program {
    static int open;
    static IEnumerable<int> Endless() {
        open++; try { for (int n = 0; ; n++) yield return n; } finally { open--; }
    }
    static int Twice(int n) { return 2 * n; }
    static int Total(List<int> all) { return all.Sum(); }
    static T Pick<T>(T a, T b) { return a; }
    static void Main() {
        int limit = 3; int[] numbers = { 3, 1, 4, 1, 5, 9, 2, 6 }, new_numbers = { 2, 7 }, missing = null;
        int?[] maybe = { 4, null, 1 }; object[] things = { 1, "two", null };
        string[] words = { "pear", "Fig", "apple", "fig" };
        var items = new List<Item> { new Item { Name = "a", Price = 2.50m, Kind = 1 },
            new Item { Name = "b", Price = 1m, Kind = 2 }, new Item { Name = "c", Price = 4m, Kind = 1 } };
        var many = new List<Item>();
        for (int k = 0; k < 3000; k++) many.Add(new Item { Price = k, Kind = k % 7 });
        var ages = new Dictionary<string, int> { { "x", 20 }, { "y", 40 } };
        var versions = new[] { new Version(1, 2), new Version(3, 4), new Version(1, 2) };
        var linked = new System.Collections.ObjectModel.Collection<int> { 1, 2 };
        var pairs = new List<(int low, int high)> { (1, 2), (3, 4) };
        Func<int, bool> isEven = n => n % 2 == 0;
        var cases = new Func<object>[] { CASES };
        var expected = new object[cases.Length];
        for (int k = 0; k < cases.Length; k++)
            try { expected[k] = cases[k](); } catch (Exception e) { expected[k] = "!" + e.GetType(); }
        Console.WriteLine(limit); // @ready
    }
    // A sequence becomes an array of its elements, and its static type is noted.
    static object Keep<T>(T value) {
        if (value is string || !(value is IEnumerable)) return value;
        return new object[] { new T[0], ((IEnumerable)value).Cast<object>().ToArray() };
    }
}
"""
CASES = [*WITHOUT_CALLS.strip().splitlines(), *WITH_CALLS.strip().splitlines()]


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    path = tmp_path_factory.mktemp("linq") / "Queries.cs"
    path.write_text(PROGRAM.replace("CASES", ",\n".join(f"() => Keep({each})" for each in CASES)), "utf-8")
    return path


def elements(session, text):
    arguments = {"expression": text, "frameId": session.stop.top.raw["id"], "context": "watch"}
    reference = session.client.request("evaluate", arguments)["variablesReference"]
    rows = (
        session.client.request("variables", {"variablesReference": reference})["variables"]
        if reference
        else []
    )
    return [row["value"] for row in rows if row["name"].startswith("[")]


def difference(session, index, text):
    ours, theirs = outcome(session, text), outcome(session, f"expected[{index}]")
    if theirs[0].startswith('"!'):
        return None if ours[0].startswith(theirs[0][2:-1] + ":") else (ours, theirs)
    if theirs[0] == "{object[2]}" and ours[1]:
        parts = f"((object[])expected[{index}])"
        of = outcome(session, f"{parts}[0]")[1].removeprefix("object {").removesuffix("}").removesuffix("[]")
        ours, theirs = (elements(session, text), ours[1]), (elements(session, f"{parts}[1]"), of)
        return None if ours[0] == theirs[0] and ours[1].startswith(of) else (ours, theirs)
    is_same_type = ours[1] and (
        theirs[0] == "null" or ours[1].rstrip("?") == theirs[1].removeprefix("object {").rstrip("}")
    )
    return None if ours[0] == theirs[0] and is_same_type else (ours, theirs)


@only(format="pdb", runtime="6.8")
def test_queries_agree_with_the_compiler(debug, source):
    session = debug(source)
    session.run_to("ready")
    cases = CASES if debug.engine == "soft" else WITHOUT_CALLS.strip().splitlines()
    found = {text: difference(session, index, text) for index, text in enumerate(cases)}
    assert not [print(text, each) for text, each in found.items() if each]
    assert outcome(session, "open")[0] == "0"


@only(engine="soft", format="mdb", runtime="6.8")
def test_what_cannot_be_done_is_explained(debug, tmp_path):
    path = tmp_path / "Queries.cs"
    path.write_text(PROGRAM.replace("CASES", ""))
    session = debug(path)
    session.run_to("ready")
    assert outcome(session, "items[0].Doubled()")[0] == "5.00"
    for text, words in {
        "items.Where(i => i.Cost > 1)": "no member 'Cost'",
        "numbers.Where(n => n)": "no overload",
        "numbers.Wher(n => true)": "no method 'Wher'",
        "n => n": "no type",
        "numbers.Skip(1).GetType()": "only in the debugger",
        "items.RemoveAll(i => true)": "cannot be given a lambda",
        "numbers.Select(n => { n++; return n; })": "single return",
    }.items():
        assert_explains(outcome(session, text)[0], words)


@only(format="mdb", runtime="6.8")
def test_linq_works_in_a_program_that_has_not_loaded_it(debug, tmp_path):
    path = tmp_path / "Bare.cs"
    path.write_text("class P { static int Main() { int[] a = { 1, 2, 3 };\nreturn a[0]; // @ready\n} }")
    session = debug(path)
    session.run_to("ready")
    assert outcome(session, "a.GroupBy(n => n % 2).OrderBy(g => g.Key).Last().Sum()") == ("4", "int")
