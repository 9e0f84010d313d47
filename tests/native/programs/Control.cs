using System;
using System.Collections.Generic;
using System.Diagnostics;
using System.IO;
using System.Reflection;
using System.Threading;

class Control
{
    static int zero, passes;

    static int Fail(int kind)
    {
        int marker = kind + 100;
        object nothing = null, text = "text";
        switch (kind) {
            case 0: throw new InvalidOperationException();
            case 1: return nothing.GetHashCode();
            case 2: return marker / zero;
            case 3: return (new int[1])[kind];
            case 4: return (int)text;
            case 5: return Array.CreateInstance(typeof(int), 1).GetLength(kind);
            default: try { throw new FormatException(); } catch { throw; }
        }
    }

    static void FailAll()
    {
        for (int kind = 0; kind < 7; kind++)
            try { Fail(kind); } catch (Exception) { }
    }

    static void Together(int count, ThreadStart work)
    {
        var threads = new List<Thread>();
        for (int i = 0; i < count; i++) threads.Add(new Thread(work));
        threads.ForEach(thread => thread.Start());
        threads.ForEach(thread => thread.Join());
    }

    public static int Throws() { FailAll(); Together(1, FailAll); return 0; }
    public static int Escapes() { FailAll(); return Fail(1); }
    public static int EscapesRuntime() { return Fail(5); }
    public static int EscapesThread() { Together(1, () => Fail(2)); return 0; }
    public static int EscapesPool() { ThreadPool.QueueUserWorkItem(_ => Fail(0)); Thread.Sleep(-1); return 0; }

    public static int Asks()
    {
        if (Debugger.IsLogging()) Debugger.Log(0, null, "é \U0001F600");
        Debugger.Log(0, "category", null);
        if (Debugger.IsAttached) Debugger.Break();
        return 0;
    }

    static void Pass(int number) { Interlocked.Increment(ref passes); }
    static void Left(int number) { Pass(number); }
    static void Right(int number) { Pass(number); }

    public static int Races()
    {
        Together(4, () => { for (int i = 0; i < 50; i++) { if (i % 2 == 0) Left(i); else Right(i); } });
        FailAll();
        return passes;
    }

    static IEnumerable<int> Numbers() { yield return 1; }
    static int One() { return 1; }

    public static int Places()
    {
        foreach (int number in Numbers()) passes = One() + Math.Abs(One());
        try { Fail(0); } catch (InvalidOperationException) { One(); }
        return 0;
    }

    static void Look(object target) { }

    public static int Moves()
    {
        object plain = new object(), hashed = new object(), waited = new object();
        int code = hashed.GetHashCode();
        lock (waited) Monitor.Wait(waited, 0);
        for (int round = 0; round < 2; round++) {
            Look(plain); Look(hashed); Look(waited); Look(new object());
            GC.Collect();
        }
        object locked = new object();
        lock (locked) Look(locked);
        lock (plain) lock (waited) return code == hashed.GetHashCode() ? plain.GetHashCode() & 127 : -1;
    }

    public static int Jumps()
    {
        int total = 1;
        total += 2;
        total += 4;
        return total;
    }

    public static void LoadCopy()
    {
        string path = typeof(Control).Assembly.Location, symbols = path + ".mdb";
        if (!File.Exists(symbols)) symbols = Path.ChangeExtension(path, "pdb");
        Assembly.Load(File.ReadAllBytes(path), File.ReadAllBytes(symbols))
            .GetType("Control").GetMethod("Jumps").Invoke(null, null);
    }

    public static int Domains()
    {
        for (int i = 0; i < 3; i++) {
            var domain = AppDomain.CreateDomain("guest");
            domain.DoCallBack(LoadCopy);
            domain.DoCallBack(() => Jumps());
            AppDomain.Unload(domain);
        }
        return 0;
    }

    static int Main(string[] arguments)
    {
        var scenario = (Func<int>)Delegate.CreateDelegate(typeof(Func<int>), typeof(Control), arguments[0]);
        return scenario();
    }
}
