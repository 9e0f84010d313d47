using System;
using System.Linq;
using System.Threading;

static class Racers
{
    static long spins;

    static void Work(int id, int rounds, Barrier start)
    {
        start.SignalAndWait();
        for (int round = 0; round < rounds; round++)
        {
            int mark = id * 1000 + round; // @hit
            GC.KeepAlive(mark); // @after
        }
    }

    static void Main(string[] args)
    {
        if (args.Length == 0)
        {
            Console.WriteLine("running");
            for (;;) spins++; // @spin
        }
        int count = int.Parse(args[0]), rounds = int.Parse(args[1]);
        var start = new Barrier(count);
        var threads = Enumerable.Range(0, count)
            .Select(id => new Thread(() => Work(id, rounds, start)) { Name = "racer " + id }).ToList();
        threads.ForEach(thread => thread.Start());
        threads.ForEach(thread => thread.Join());
    }
}
