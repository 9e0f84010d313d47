using System;
using System.Threading;

class Counter<T> { public static int Count; }
class Unused { public static int Never = Environment.TickCount; }

static class Statics
{
    static string shared = "everyone";
    static TimeSpan span = new TimeSpan(42);
    [ThreadStatic] static int own;

    static void Look()
    {
        Console.WriteLine(shared + span + own); // @look
    }

    static void Main()
    {
        Counter<int>.Count = 1;
        Counter<string>.Count = 2;
        own = 10;
        var thread = new Thread(() => { own = 20; Look(); }) { Name = "A name longer than the kernel's, é" };
        thread.Start();
        thread.Join();
        Look();
    }
}
