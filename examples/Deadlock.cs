// Two threads take two locks in opposite orders. Once both are stuck, it prints its process id.
using System;
using System.Diagnostics;
using System.Threading;

public static class Deadlock
{
    static readonly Barrier BothHoldOne = new Barrier(2);

    static void Transfer(object from, object to)
    {
        lock (from)
        {
            BothHoldOne.SignalAndWait();
            lock (to)
                Console.WriteLine("Transferred");
        }
    }

    public static void Main()
    {
        object savings = new object(), checking = new object();
        new Thread(() => Transfer(savings, checking)) { Name = "saver" }.Start();
        new Thread(() => Transfer(checking, savings)) { Name = "spender" }.Start();
        SpinWait.SpinUntil(() => BothHoldOne.CurrentPhaseNumber > 0);
        Console.WriteLine(Process.GetCurrentProcess().Id);
    }
}
