// Threads repeat one calculation until a file appears. What is printed does not depend on how long that takes.
using System;
using System.Collections.Generic;
using System.IO;
using System.Linq;
using System.Runtime.InteropServices;
using System.Threading;
using System.Threading.Tasks;

class Box
{
    public int Count;
    public List<int> Items = new List<int>();
    public int Twice => Count * 2;
    public override string ToString() => "Box of " + Count;
}

static class Tally
{
    delegate int Adjustment(int value);

    [DllImport("tally")] static extern int weigh(int value, Adjustment adjust);
    [DllImport("libc")] static extern void _exit(int code);

    static readonly Adjustment adjust = Adjust;
    static readonly SortedSet<string> results = new SortedSet<string>();
    static int rounds, roundsOwnedUp;
    static volatile bool done;

    static int Adjust(int value)
    {
        return value % 7;
    }

    static int Fib(int n)
    {
        return n < 2 ? n : Fib(n - 1) + Fib(n - 2);
    }

    static IEnumerable<int> Squares(int n)
    {
        for (int i = 0; i < n; i++)
            yield return i * i;
    }

    static int Risky(int n)
    {
        try
        {
            throw new InvalidOperationException("risk " + n);
        }
        catch (InvalidOperationException error)
        {
            return error.Message.Length;
        }
    }

    static async Task<int> Later(int n)
    {
        await Task.Yield();
        return n + 1;
    }

    static void Round(int n)
    {
        var box = new Box();
        foreach (int square in Squares(n))
            box.Items.Add(square);
        box.Count = weigh(n, adjust);
        box.Count += Fib(n) + Risky(n);
        double half = n / 2.0;
        box.Count += Later(n).Result + (int)(half * 4);
        lock (results)
        {
            results.Add(n + ":" + (box.Count + box.Items.Sum()));
            rounds++;
        }
    }

    static void Work(int n)
    {
        int mine = 0;
        do
        {
            Round(n);
            mine++;
            Thread.Sleep(2);
        } while (!done);
        Interlocked.Add(ref roundsOwnedUp, mine);
    }

    static void Main(string[] args)
    {
        var workers = new[] { 2, 3, 4 }.Select(n => new Thread(() => Work(n))).ToList();
        workers.ForEach(each => each.Start());
        int turns = 0;
        do
        {
            var brief = new Thread(() => Fib(2)); // @loop
            brief.Start();
            brief.Join();
            if (++turns % 8 == 0)
                GC.Collect(0);
            Thread.Sleep(20);
        } while (!File.Exists(args[0]));
        done = true;
        workers.ForEach(each => each.Join());
        Console.WriteLine(string.Join(" ", results) + " lost " + (rounds - roundsOwnedUp));
        _exit(42); // Mono 6.8's own shutdown can hang.
    }
}
