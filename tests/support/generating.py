"""Seeded C# expressions over typed locals, and a program in which csc's own code computes them."""

import random
import re
import subprocess

from tests.support import toolchain

# Each type has two locals, named after it: `int0` and `int1`.
LOCALS = {
    "sbyte": ("-128", "5"),
    "byte": ("200", "3"),
    "short": ("-300", "32767"),
    "ushort": ("65535", "9"),
    "int": ("int.MinValue", "7"),
    "uint": ("4000000000", "2"),
    "long": ("-5000000000", "33"),
    "ulong": ("ulong.MaxValue", "11"),
    "char": ("'a'", "'7'"),
    "float": ("1.1f", "-250.5f"),
    "double": ("0.1", "-12345.678"),
    "decimal": ("1.10m", "-7922816251426.4337m"),
    "bool": ("true", "false"),
    "string": ('"text"', "null"),
    "object": ("5", '"text"'),
    "Color": ("Color.Red", "Color.Blue"),
    "Bits": ("Bits.A | Bits.C", "Bits.B"),
    "Meters": ("new Meters(3)", "new Meters(-8)"),
    "Node": ("new Node { Number = 4, Next = new Node() }", "null"),
    "int[]": ("new[] { 3, 1, 4 }", "null"),
    "int?": ("-6", "null"),
    "byte?": ("255", "null"),
    "long?": ("1L << 40", "null"),
    "double?": ("2.5", "null"),
    "decimal?": ("0.003m", "null"),
    "bool?": ("true", "null"),
    "Color?": ("Color.Green", "null"),
    "Meters?": ("new Meters(2)", "null"),
}
INTEGERS = ("sbyte", "byte", "short", "ushort", "int", "uint", "long", "ulong", "char")
NUMBERS = (*INTEGERS, "float", "double", "decimal", "int?", "byte?", "long?", "double?", "decimal?")
ENUMS = ("Color", "Bits", "Color?")
LITERALS = ("0", "1", "-1", "2", "31", "300", "2147483647", "3u", "4L", "5UL", "0xFF", "'b'")
REALS = ("0.5", "1e3", "2.25f", "0.30m", "3m")
COMPARISONS = ("==", "!=", "<", "<=", ">", ">=")
PATTERNS = ("null", "int", "string", "5", "long _", '"text"', "object")

SOURCE = """
using System;
enum Color { Red, Green, Blue }
[Flags] enum Bits : byte { A = 1, B = 2, C = 4 }
class Node { public int Number; public Node Next; public string Name { get; set; } }
struct Meters {
    public int Size;
    public Meters(int size) { Size = size; }
    public static implicit operator Meters(int size) => new Meters(size);
    public static explicit operator long(Meters m) => m.Size;
    public static Meters operator +(Meters a, Meters b) => new Meters(a.Size + b.Size);
    public static Meters operator -(Meters a) => new Meters(-a.Size);
    public static Meters operator *(Meters a, short b) => new Meters(a.Size * b);
    public static bool operator <(Meters a, Meters b) => a.Size < b.Size;
    public static bool operator >(Meters a, Meters b) => a.Size > b.Size;
}
static class Program {
    static string Pick(int x) => "int";
    static string Pick(uint x) => "uint";
    static string Pick(long x) => "long";
    static string Pick(double x) => "double";
    static string Pick(long? x) => "long?";
    static string Pick(object x) => "object";
    static string Pick(short x, params double[] rest) => "params";
    static string Pick(long x, long y = 2) => "optional";
    static T Same<T>(T x) => x;
    static readonly System.IO.TextWriter Log = new System.IO.StringWriter();
    static readonly object[] Results = new object[COUNT];
    static void Keep<T>(int n, T value) { Results[n] = value; Log.WriteLine(typeof(T)); }
    static void Fail(Exception e) { Log.WriteLine("!" + e.GetType()); }
    static void Main(string[] args) {
        RUNS
        System.IO.File.WriteAllText(args[0], Log.ToString());
        var results = Results;
        DECLARATIONS
        GC.KeepAlive(results);
    }
"""


def local(of, index):
    return of.lower().replace("?", "N").replace("[]", "A") + str(index)


class Generator:
    """Aims at a kind of value only loosely: what csc refuses, the evaluator must refuse too."""

    def __init__(self, seed):
        self._random = random.Random(seed)

    def expression(self):
        return self._fill(self._random.choice("NNNNIIBBBESM"), self._random.choice((1, 1, 2, 2, 3)))

    def _fill(self, kind, depth):
        pick = self._random.choice
        if depth <= 0:
            return self._leaf(kind)
        parts = {
            "+": lambda: pick("+-*/%"),
            "&": lambda: pick("&|^"),
            "<": lambda: pick(COMPARISONS),
            "T": lambda: pick(NUMBERS),
            "J": lambda: pick(INTEGERS),
            "K": lambda: pick(ENUMS),
            "P": lambda: pick(PATTERNS),
            "Q": lambda: local(pick([of for of in LOCALS if "?" in of]), pick((0, 1))),
            "A": lambda: self._fill(pick("NBESO"), depth - 1),
        }

        def part(match):
            key = match[1]
            return parts[key]() if key in parts else self._fill(key, depth - pick((1, 1, 2)))

        return "(" + re.sub(r"#(.)", part, pick(FORMS[kind].split(";")).strip()) + ")"

    def _leaf(self, kind):
        types, others = LEAVES[kind]
        if others and self._random.random() < 0.3:
            return self._random.choice(others)
        return local(self._random.choice(types), self._random.choice((0, 1)))


LEAVES = {
    "I": ((*INTEGERS, "int?", "byte?"), LITERALS),
    "N": (NUMBERS, LITERALS + REALS),
    "B": (("bool", "bool", "bool", "bool?"), ("true", "false")),
    "E": (ENUMS, ("Color.Green", "Bits.C", "0")),
    "S": (("string",), ('"a"', '""', "node0.Name")),
    "M": (("Meters", "Meters", "Meters?", "int", "byte"), ()),
    "O": (("object", "string", "int?"), ("null",)),
}
FORMS = {
    "I": """#I #+ #I; #I #& #I; #I << #I; #I >> int1; ~#I; - #I; (#J)#I; checked((#J)#N); unchecked((#J)#I);
        (#J)#E; checked(#I #+ #I); unchecked(#I * #I); #B ? #I : #I; #S?.Length; node0?.Next?.Number;
        node1?.Number ?? #I; intA0[#I]; intA1?[#I]; (long)#M; (#J)#O""",
    "N": """#N #+ #N; #N #+ #N; #N #+ #N; #I; - #N; + #N; checked((#T)#N); (double)#N; (decimal)#N; (float)#N;
        checked(#N #+ #N); #Q ?? #N; #B ? #N : #N; Math.Max(#N, #N); Math.Abs(#N); Same(#N); #Q.Value;
        #Q.GetValueOrDefault(); #O as int?""",
    "B": """#N #< #N; #N #< #N; #I #< #I; #E #< #E; #B #& #B; #B && #B; #B || #B; !#B; #B == #B; #S == #S;
        #S != null; #Q == null; #Q.HasValue; #M < #M; #O is #P; #Q ?? #B""",
    "E": "#E #& #E; ~#E; #E + #I; #E - #E; #E - 1; (#K)#I; (#K)#E; #B ? #E : #E; #Q ?? #E",
    "S": """#S + #A; #A + #S; #S ?? #S; #B ? #S : null; Pick(#A); Pick(#N); Pick(#N, #N); #O as string;
        $"{#A}|{#N,8}"; #I.ToString(); #S?.ToUpper(); (string)#O""",
    "M": "#M + #M; - #M; #M * #I; (Meters)#N; (Meters?)#I; #B ? #M : #M; metersN1 ?? #M",
    "O": "(object)#A; #B ? object0 : #A; object1 ?? #A",
}


def program(expressions):
    """The source, with each expression on a line that ends in its number."""
    declarations = " ".join(
        f"{of} {local(of, index)} = {value};"
        for of, values in LOCALS.items()
        for index, value in enumerate(values)
    )
    starts = range(0, len(expressions), 50)
    text = SOURCE.replace("COUNT", str(len(expressions))).replace("DECLARATIONS", declarations)
    lines = [text.replace("RUNS", " ".join(f"Run{start}();" for start in starts))]
    for start in starts:
        lines.append(f"static void Run{start}() {{ {declarations}")
        for n, each in enumerate(expressions[start : start + 50], start):
            lines.append(f"try {{ Keep({n}, {each}); }} catch (Exception e) {{ Fail(e); }} // {n}")
        lines.append("}")
    return "\n".join([*lines, "}"])


def split_by_csc(expressions, folder):
    """Those that csc accepts, and those that it refuses."""
    path, source = folder / "All.cs", program(expressions)
    path.write_text(source)
    command = [toolchain.mono_612_tool("csc"), "-nologo", "-warn:0", f"-out:{folder / 'All.exe'}", path]
    said = subprocess.run(command, capture_output=True, text=True, timeout=100).stdout
    lines = source.split("\n")
    bad = {int(lines[int(n) - 1].rpartition("// ")[2]) for n in re.findall(r"\((\d+),\d+\): error", said)}
    return [each for n, each in enumerate(expressions) if n not in bad], [expressions[n] for n in sorted(bad)]
