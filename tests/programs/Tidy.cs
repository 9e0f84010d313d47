// Cleans up on SIGTERM, and with an argument then refuses to end.
using System;
using System.Threading;
using Mono.Unix;
using Mono.Unix.Native;

static class Tidy {
    static int Main(string[] args) {
        var asked = new UnixSignal(Signum.SIGTERM);
        Console.WriteLine("ready");
        while (!asked.IsSet)
            asked.WaitOne(50);
        Console.WriteLine("tidied");
        if (args.Length > 0)
            Thread.Sleep(-1);
        return 5;
    }
}
