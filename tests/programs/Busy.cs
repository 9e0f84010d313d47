// Never ends: it spins, or with an argument it sleeps.
using System;
using System.Threading;

static class Busy
{
    static long turns;

    static void Turn()
    {
        turns++; // @turn
    }

    static void Main(string[] args)
    {
        Console.WriteLine("running");
        if (args.Length > 0)
            Thread.Sleep(Timeout.Infinite); // @sleep
        while (true)
            Turn();
    }
}
