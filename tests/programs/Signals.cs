// Does everything that makes Mono raise signals of its own.
using System;
using System.Threading;

static class Signals
{
    class Cell
    {
        public int Value = 1;
    }

    static Cell nowhere = null;
    static int zero = 0;
    static volatile bool done;

    static int Faults()
    {
        int caught = 0;
        try { caught += nowhere.Value; } catch (NullReferenceException) { caught++; }
        try { caught += 1 / zero; } catch (DivideByZeroException) { caught++; }
        return caught;
    }

    static int Collect()
    {
        var spinner = new Thread(() => { while (!done) { } });
        var sleeper = new Thread(() => Thread.Sleep(Timeout.Infinite));
        done = false;
        spinner.Start();
        sleeper.Start();
        for (int i = 0; i < 3; i++)
            GC.Collect();
        done = true;
        sleeper.Abort();
        sleeper.Join();
        spinner.Join();
        return 1;
    }

    static int Main()
    {
        int survived = Faults() + Collect();
        string young = "made " + survived;
        survived += Faults(); // @faults
        survived += Collect(); // @collect
        Console.WriteLine(young); // @survived
        return survived;
    }
}
