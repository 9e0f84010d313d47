using System;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;
using System.Threading;

class Box
{
    public int Count;
    public object Item;
    public long A, B, C;
}

static class LowLevel
{
    delegate int Callback(int value);

    [DllImport("lowlevel")] static extern int work(int count);
    [DllImport("lowlevel")] static extern int descend(int depth);
    [DllImport("lowlevel")] static extern int call_back(Callback callback);
    [DllImport("lowlevel")] static extern void crash(IntPtr where);
    [DllImport("lowlevel")] static extern void give_up();
    [DllImport("lowlevel")] static extern int bottomless(int depth);

    static Box box;
    static int counter;
    static object kept;

    static int Main(string[] args)
    {
        switch (args[0])
        {
            case "work": return Work();
            case "descend": return descend(3);
            case "callback": return call_back(Busy);
            case "crash": Survive(); crash(IntPtr.Zero); break;
            case "abort": give_up(); break;
            case "wild": Marshal.WriteInt32((IntPtr)0x123450, 1); break;
            case "bottomless": return bottomless(0);
            case "endless": return Endless(0);
            case "watch": return Watch();
            case "die": return Die();
            case "noisy": new Thread(Noise) { IsBackground = true }.Start(); return Work();
            case "wait": Console.WriteLine("ready"); Console.ReadLine(); Survive(); return Work();
        }
        return 0;
    }

    static int Work()
    {
        int result = work(5); // p-invoke
        result -= 1500000; // after
        return result;
    }

    static int Busy(int value)
    { // busy
        Survive();
        GC.Collect();
        return value + new Uri("file:///a").Segments.Length;
    }

    static void Noise()
    {
        for (;;) { Survive(); GC.Collect(0); }
    }

    static void Survive()
    {
        int zero = 0;
        try { zero = ((Box)null).Count; } catch (NullReferenceException) { }
        try { zero = 1 / zero; } catch (DivideByZeroException) { }
        // This one faults in the core library, which may have been compiled ahead of time.
        try { Math.DivRem(1, zero, out zero); } catch (DivideByZeroException) { }
    }

    static int Endless(int depth) { return Endless(depth + 1) + 1; }

    // On a thread of its own, so that no stale word of a stack pins the objects.
    static void Aside(ThreadStart action)
    {
        var thread = new Thread(action);
        thread.Start();
        thread.Join();
    }

    static void Fill() { box = new Box { Item = new object() }; kept = new object(); }

    static void Write()
    {
        box.Count++; // count
        counter++; // counter
    }

    static int Watch()
    {
        Aside(Fill);
        work(0);
        Aside(Write);
        Aside(() => { Box pinned = box; GC.Collect(0); GC.KeepAlive(pinned); });
        Aside(Write);
        GC.Collect(0);
        Aside(Write);
        GC.Collect();
        GC.Collect();
        Aside(Write);
        box.Item = "new"; // item
        Interlocked.Exchange(ref kept, "new"); // kept
        work(0);
        return box.Count;
    }

    static int Die()
    {
        Aside(Fill);
        work(0);
        box = null;
        for (int i = 0; i < 400000; i++) kept = new Box { Count = i };
        work(0);
        return 0;
    }
}
