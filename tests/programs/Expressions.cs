using System;
using System.Collections.Generic;
using System.Threading.Tasks;

enum Color { Red, Green, Blue }

struct Point {
    public int X, Y;
    public Point(int x, int y) { X = x; Y = y; }
    public int Sum { get { return X + Y; } set { X = value - Y; } }
    public void Move(int by) { X += by; }
}

struct Segment { public Point From; public byte Weight; public string Label; }

class Animal {
    public readonly int Legs = 4;
    public Point At;
    public string Name { get; set; }
    public int Age { get; set; }
    public virtual string Sound() { return "?"; }
}

class Dog : Animal {
    public int Tricks = 2;
    public Animal Friend = null;
    public List<int> Bones = new List<int>();
    public override string Sound() { return "woof"; }
    public int Fetch() { return 9; }
}

unsafe class Program {
    const int Limit = 10;
    const double Missing = double.NaN, NotNaN = 1.5;
    static int total = 1;

    static void Swap<T>(ref T a, ref T b) { T held = a; a = b; b = held; }

    static void Main() {
        int number = 5;
        string word = "old";
        Run(3, ref number, ref word);
        Console.WriteLine("caller " + number + " " + word);
        Waiting.Run().Wait();
    }

    static void Run(int argument, ref int shared, ref string note) {
        int count = 7, captured = 1;
        byte small = 255;
        double ratio = 1.5;
        int? maybe = null;
        string text = "hello", nothing = null;
        object boxed = 42;
        Color color = Color.Green;
        Point point = new Point(1, 2);
        Segment segment = new Segment { Label = "s" };
        Point[] points = new Point[2];
        int[] numbers = { 1, 2, 3, 4 };
        int[,] grid = { { 1, 2 }, { 3, 4 } };
        object[] words = new string[] { "a" };
        Dog dog = new Dog { Name = "Rex" };
        Animal pet = dog, other = null;
        var list = new List<int> { 10, 20 };
        var ages = new Dictionary<string, int> { { "ann", 30 }, { "bob", 40 } };
        var names = new Dictionary<long, string> { { -1, "minus" }, { 1L << 40, "big" } };
        Func<int, int> add = x => x + captured;
        Span<int> span = new Span<int>(numbers, 1, 2);
        int* cells = stackalloc int[2];
        cells[0] = 11;
        cells[1] = 12;
        Point spot = new Point(8, 9);
        Point* at = &spot;
        int* wild = (int*)0x12345678, zero = null;
        GC.KeepAlive(add); // @stop
        Console.WriteLine(string.Join(" ", "seen", argument, count, captured, point.X, numbers[0], total, color));
    }
}

static class Waiting {
    public static async Task Run() {
        int hoisted = 1;
        await Task.Yield();
        GC.KeepAlive(hoisted); // @async
        Console.WriteLine("hoisted " + hoisted);
    }
}
