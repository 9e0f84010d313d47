using System;
using System.Collections;
using System.Collections.Concurrent;
using System.Collections.Generic;
using System.Collections.ObjectModel;
using System.Diagnostics;
using System.Linq;
using System.Threading;
using System.Threading.Tasks;

struct Cell { public int Row, Column; }

class Plain { public override string ToString() { return "plain é"; } }

[DebuggerDisplay("{Name,nq}: {Items.Count * 2} \\{x\\} {Name}")]
class Labelled
{
    public string Name = "box";
    public List<int> Items = new List<int> { 1, 2 };
}

[DebuggerTypeProxy(typeof(Bag<>.View))]
class Bag<T>
{
    T[] store = new T[2];
    [DebuggerBrowsable(DebuggerBrowsableState.Never)] public int Secret;

    class View
    {
        readonly Bag<T> bag;
        public View(Bag<T> bag) { this.bag = bag; }
        public int Size { get { return bag.store.Length; } }
        [DebuggerBrowsable(DebuggerBrowsableState.RootHidden)] public T[] All { get { return bag.store; } }
    }
}

class Base
{
    public int Twin = 1;
    public virtual string Kind { get { return "base"; } }
}

class Derived : Base
{
    public const int Limit = 9;
    public static int Made = 3;
    public new int Twin = 2;
    public Cell Place;
    public int Auto { get; set; }
    public override string Kind { get { return "derived"; } }
}

class Moody
{
    public static int Asked;
    public static readonly object Gate = new object();
    public int Fine { get { Asked++; return 1; } } // @in-getter
    public int Throws { get { throw new InvalidOperationException("no"); } }
    public int Loops { get { while (true) Asked += 0; } }
    public int Blocks { get { Thread.Sleep(-1); return 0; } }
    public int Recurses { get { return Recurses + 1; } }
    public string Describes { get { return string.Format("{0}", Asked < 0 ? "" : Echo); } }
    string Echo { get { return new string('x', 1) + Describes; } }
}

class Ring
{
    public Ring Parent;
    public int Depth { get { return Parent == null ? 0 : Parent.Depth + 1; } }
}

static class Shown
{
    [ThreadStatic] static int perThread;
    static int enumerated;

    static void Keep(params object[] values) { }

    static IEnumerable<int> Lazy() { while (true) yield return ++enumerated; }

    static unsafe void Values(ref int byRef, out string output)
    {
        output = "out";
        perThread = 5;
        decimal price = 12.50m;
        var day = new DateTime(2020, 2, 29, 13, 5, 7, 250, DateTimeKind.Utc);
        var zoned = new DateTimeOffset(2020, 2, 29, 23, 0, 0, TimeSpan.FromHours(-3.5));
        var wait = -new TimeSpan(1, 2, 3, 4, 500);
        var id = new Guid("f81d4fae-7dec-11d0-a765-00a0c91e6bf6");
        int? some = 4, none = null;
        (int Width, string Label) size = (3, "w");
        var anonymous = new { A = 1, B = "b" };
        Task<int> done = Task.FromResult(42);
        Exception error = new FormatException("bad");
        var grid = new[,] { { 1, 2 }, { 3, 4 } };
        var shifted = Array.CreateInstance(typeof(int), new[] { 2 }, new[] { 5 });
        string huge = new string('x', 5000) + "end";
        int number = 255;
        int* pointer = &number;
        Span<int> span = new[] { 7, 8, 9 };
        Keep(price, day, zoned, wait, id, some, none, size, anonymous, done, error, grid, shifted, huge); // @values
    }

    static int Objects()
    {
        var plain = new Plain();
        var labelled = new Labelled();
        var bag = new Bag<int>();
        var derived = new Derived { Auto = 6 };
        Func<int> function = Objects;
        var lazy = Lazy();
        var moody = new Moody();
        var cells = new Cell[2];
        var ages = new Dictionary<string, int> { { "ann", 30 } };
        char letter = 'a';
        var ring = new Ring();
        ring.Parent = ring;
        Keep(plain, labelled, bag, derived, function, lazy, moody); // @objects
        return Moody.Asked * 100 + enumerated + derived.Auto + derived.Place.Row + cells[1].Column + ages["ann"];
    }

    static void Collections()
    {
        var list = Enumerable.Range(0, 120).ToList();
        var big = Enumerable.Range(0, 100000).ToDictionary(n => n, n => "v" + n);
        var holes = Enumerable.Range(0, 2000).ToDictionary(n => n, n => n);
        for (int n = 0; n < 2000; n += 2)
            holes.Remove(n);
        var set = new HashSet<int> { 1, 9, 2, 3 };
        set.Remove(9);
        var queue = new Queue<int>(new[] { 8, 9, 1, 2 });
        queue.Dequeue(); queue.Dequeue(); queue.Enqueue(3);
        var stack = new Stack<int>(new[] { 3, 2, 1 });
        var linked = new LinkedList<int>(new[] { 1, 2, 3 });
        var sorted = new SortedSet<int> { 2, 3, 1 };
        var keys = new SortedDictionary<int, int> { { 3, 0 }, { 1, 0 }, { 2, 0 } }.Keys;
        var values = new Dictionary<int, int> { { 7, 1 }, { 8, 2 }, { 9, 3 } }.Values;
        var observed = new ObservableCollection<int> { 1, 2, 3 };
        var wrapped = new ReadOnlyCollection<int>(new[] { 1, 2, 3 });
        var segment = new ArraySegment<int>(new[] { 0, 1, 2, 3, 4 }, 1, 3);
        var old = new ArrayList { 1, 2, 3 };
        var table = new Hashtable { { "a", 1 } };
        var pairs = new SortedList<string, int> { { "a", 1 } };
        var shared = new ConcurrentDictionary<string, int>(pairs);
        var unknown = new ConcurrentQueue<int>(new[] { 1, 2, 3 });
        Keep(list, big, holes, set, queue, stack, linked, sorted, keys, values); // @collections
    }

    static int Main()
    {
        int byRef = 11;
        string output;
        Values(ref byRef, out output);
        Collections();
        return Objects();
    }
}
