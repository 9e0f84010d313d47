using System;
using System.Threading;

class Idle
{
    // The argument is the number of threads in all, of which the runtime has three already.
    static void Main(string[] args)
    {
        int count = int.Parse(args[0]) - 3;
        var started = new CountdownEvent(count);
        for (int i = 0; i < count; i++)
            new Thread(() => { started.Signal(); Thread.Sleep(-1); }) { IsBackground = true }.Start();
        started.Wait();
        Console.WriteLine("ready");

        // Until a line comes, looks for the longest time for which the process stands still.
        var asked = new ManualResetEvent(false);
        double longest = 0;
        if (args.Length > 1)
        {
            new Thread(() => { Console.ReadLine(); asked.Set(); }).Start();
            for (var clock = System.Diagnostics.Stopwatch.StartNew(); !asked.WaitOne(1); clock.Restart())
                longest = Math.Max(longest, clock.Elapsed.TotalMilliseconds);
        }
        else
            Console.ReadLine();
        Console.WriteLine((int)(longest * 1000));
    }
}
