// Counts the cores that it may use, beside many idle threads.
using System;
using System.Threading;

static class Crowd
{
    static int Main()
    {
        for (int i = 0; i < 40; i++)
            new Thread(() => Thread.Sleep(-1)) { IsBackground = true }.Start();
        int cores = Environment.ProcessorCount; // @count
        return cores;
    }
}
