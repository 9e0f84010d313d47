// Waits in several ways, and obeys lines of input. The argument says how many threads are to wait alike.
using System;
using System.Collections.Generic;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;
using System.Threading;

class Shelf<T>
{
    [MethodImpl(MethodImplOptions.NoInlining)]
    public void Hold(T item)
    {
        Stuck.Wait(); // @shelf
        GC.KeepAlive(item);
    }
}

class Stuck
{
    static readonly object gate = new object();
    static readonly SemaphoreSlim arrived = new SemaphoreSlim(0);

    [DllImport("libc")]
    static extern IntPtr strlen(IntPtr text);

    [DllImport("libc")]
    static extern void _exit(int code);

    [DllImport("libc")]
    static extern void abort();

    [MethodImpl(MethodImplOptions.NoInlining)]
    public static void Wait()
    {
        arrived.Release();
        lock (gate) { } // @wait
    }

    static void InGuest()
    {
        Console.WriteLine("ready");
        Thread.Sleep(Timeout.Infinite); // @guest
    }

    static void Start(string name, ThreadStart work)
    {
        new Thread(work) { Name = name, IsBackground = true }.Start();
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void Crash(List<string> words, int count)
    {
        strlen((IntPtr)8); // @crash
        Console.WriteLine(words[count]);
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void Abort()
    {
        abort(); // @abort
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static string Load()
    {
        return new Uri("scheme://b").Host; // @load
    }

    static void Collect()
    {
        var kept = new List<object>();
        for (int i = 0; i < 500000; i++)
            kept.Add(new object[1]);
        Console.WriteLine("collecting");
        while (kept.Count > 0)
            GC.Collect(); // @collect
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void Serve(List<string> words)
    {
        int count = words.Count;
        while (true)
        {
            string line = Console.ReadLine(); // @read
            if (line == null)
                _exit(count); // @exit
            if (line == "crash")
                Start("crasher", () => Crash(words, 1));
            else if (line == "abort")
                Start("crasher", Abort);
            else if (line == "collect")
                Start("collector", Collect);
            else
                Console.WriteLine(line == "load" ? Load() : line);
        }
    }

    static void Main(string[] args)
    {
        int waiters = int.Parse(args[0]);
        Monitor.Enter(gate);
        for (int i = 0; i < waiters; i++)
            Start("waiter " + i, Wait);
        Start("shelf", () => new Shelf<string>().Hold("jam"));
        for (int i = 0; i <= waiters; i++)
            arrived.Wait();
        Start("guest", () => AppDomain.CreateDomain("guest").DoCallBack(InGuest));
        Serve(new List<string> { "one", "two" }); // @serve
    }
}
