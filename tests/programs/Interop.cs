using System;
using System.Runtime.InteropServices;
using System.Threading;

class Account
{
    public int Balance;
    public string Owner { get; set; }
}

class Interop
{
    delegate int Callback(int round);

    [DllImport("interop", EntryPoint = "scale")] static extern int Scale(int value, int factor);
    [DllImport("interop")] static extern int visit(Callback callback, int rounds);
    [DllImport("interop")] static extern void crash(IntPtr nowhere);
    [DllImport("interop")] static extern int dive(int depth);
    [DllImport("libc")] static extern void _exit(int code);

    static int total;

    static int Twice(int round)
    { // @enter
        int doubled = round * 2; // @twice
        return doubled;
    } // @leave

    static void Deposit(Account account, int amount)
    {
        account.Balance += amount; // @deposit
    }

    static void Main(string[] args)
    {
        string mode = args.Length > 0 ? args[0] : "";
        var bytes = new byte[] { 1, 2, 3, 4 };
        var account = new Account();
        int seed = 6; // @start
        int scaled = Scale(seed, 7); // @pinvoke
        int visited = visit(Twice, 3); // @after
        if (mode == "crash") crash(IntPtr.Zero); // @crashing
        if (mode == "dive") dive(0);
        if (mode == "threads")
            for (int i = 0; i < 3; i++)
            {
                var worker = new Thread(() => Scale(100, 2)) { Name = "worker" };
                worker.Start();
                worker.Join();
            }
        for (int i = 1; i <= 3; i++)
        {
            GC.Collect();
            Deposit(account, i);
        }
        total = scaled + visited; // @total
        account.Owner = "Ada"; // @owner
        Console.WriteLine(total + " " + account.Balance + " " + bytes[1]); // @print
        _exit(0);
    }
}
