using System;
using System.Collections.Generic;
using System.Linq;
using System.Threading;
using System.Threading.Tasks;

static class Awaits
{
    // Mono 6.8's own shutdown can wait a minute for a pool thread that has just gone idle.
    [System.Runtime.InteropServices.DllImport("libc", EntryPoint = "_exit")]
    static extern int Quit(int code);

    // Resumes an await on a new thread, once the one that suspended it has ended or is blocked.
    [System.Diagnostics.DebuggerNonUserCode]
    class Resumer
    {
        public Thread Suspender;
        public Action Next;

        [System.Diagnostics.DebuggerHidden]
        public void Run()
        {
            while (!Suspender.Join(1) && !IsBlocked()) { }
            Next();
        }

        // Starting a thread waits too, but only for a moment.
        [System.Diagnostics.DebuggerHidden]
        bool IsBlocked() { return Volatile.Read(ref starting) == 0 && (Suspender.ThreadState & ThreadState.WaitSleepJoin) != 0; }
    }

    static int starting;

    struct Hop : System.Runtime.CompilerServices.INotifyCompletion
    {
        public bool IsCompleted { [System.Diagnostics.DebuggerHidden] get { return false; } }
        [System.Diagnostics.DebuggerHidden] public Hop GetAwaiter() { return this; }
        [System.Diagnostics.DebuggerHidden] public void GetResult() { GC.Collect(); }
        [System.Diagnostics.DebuggerHidden] public void OnCompleted(Action next)
        {
            Interlocked.Increment(ref starting);
            new Thread(new Resumer { Suspender = Thread.CurrentThread, Next = next }.Run).Start();
            Interlocked.Decrement(ref starting);
        }
    }

    static async Task<T> Inner<T>(T value)
    { // @inner-open
        T kept = value; // @inner-first
        await new Hop(); // @inner-await
        return kept; // @inner-return
    } // @inner-close

    static async Task<int> Outer(int id)
    {
        int before = id; // @outer-first
        await new Hop(); // @outer-await
        int got = await Inner(id); // @outer-call
        return before + got; // @outer-return
    } // @outer-close

    static async Task<int> AtOnce()
    {
        int ready = await Task.FromResult(2); // @at-once
        return ready; // @at-once-return
    } // @at-once-close

    static async void Fire(int id, CountdownEvent done)
    {
        await new Hop(); // @fire-await
        done.Signal(id - id + 1); // @fire-after
    }

    static IEnumerable<int> Count(int from)
    { // @count-open
        yield return from; // @yield-1
        yield return from + 1; // @yield-2
    } // @count-close

    static int Main(string[] args)
    {
        if (args.Length == 0)
        {
            int result = Outer(1).Result; // @main-wait
            result += AtOnce().Result; // @main-at-once
            return Quit(result);
        }
        if (args[0] == "many")
        {
            var done = new CountdownEvent(4);
            for (int id = 0; id < 4; id++)
                Fire(id, done);
            done.Wait();
            return Quit(Task.WhenAll(Enumerable.Range(0, 4).Select(Outer)).Result.Sum());
        }
        int sum = 0;
        foreach (int item in Count(10)) // @foreach
            sum += item + Count(0).First(); // @loop-body
        return sum; // @after-loop
    }
}
