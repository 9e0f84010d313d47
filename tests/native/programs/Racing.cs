// Four threads run through one method while they fault and collect.
using System;
using System.Threading;

static class Racing
{
    static int total;

    static void Count(string label, int round)
    {
        Interlocked.Add(ref total, round); // @count
        try { total += ((string)null).Length; } catch (NullReferenceException) { }
    }

    static void Work()
    {
        for (int round = 0; round < 25; round++)
        {
            Count("round " + round, round);
            GC.Collect();
        }
    }

    static void Main()
    {
        var threads = new Thread[4];
        for (int i = 0; i < threads.Length; i++)
            (threads[i] = new Thread(Work)).Start();
        foreach (Thread thread in threads)
            thread.Join();
        Console.WriteLine(total);
    }
}
