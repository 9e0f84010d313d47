using System;
using System.IO;
using System.Threading;
using System.Threading.Tasks;

static class Throws
{
    // Mono 6.8's own shutdown can wait a minute for a pool thread that has just gone idle.
    [System.Runtime.InteropServices.DllImport("libc", EntryPoint = "_exit")]
    static extern int Quit(int code);

    static void Fail(Exception error)
    {
        throw error; // @throw
    }

    static void Caught(Exception error)
    {
        try
        {
            Fail(error);
        }
        catch (Exception) // @catch
        { // @catch-open
        }
    }

    static async Task Later(string message)
    {
        await Task.Delay(20);
        throw new InvalidOperationException(message); // @async-throw
    }

    static async Task Handles()
    {
        try { await Later("handled"); } catch (InvalidOperationException) { } // @handles
    }

    static void Main(string[] args)
    {
        var fatal = new InvalidOperationException("outer", new FormatException("inner"));
        switch (args[0])
        {
            case "caught":
                Caught(new ArgumentNullException("a"));
                Caught(new IOException("b"));
                Caught(new FormatException("c"));
                try { args = null; Console.WriteLine(args.Length); } catch (NullReferenceException) { } // @null
                Caught(new IOException("d"));
                break;
            case "main":
                Caught(new IOException("harmless"));
                try { Fail(fatal); } catch (IOException) { } catch (Exception) when (args == null) { }
                break;
            case "thread":
                var thread = new Thread(() => Fail(fatal)) { Name = "Worker é" };
                thread.Start();
                thread.Join();
                Thread.Sleep(Timeout.Infinite);
                break;
            case "pool":
                ThreadPool.QueueUserWorkItem(_ => Fail(fatal));
                Thread.Sleep(Timeout.Infinite);
                break;
            case "tasks":
                Caught(new IOException("harmless"));
                Handles().Wait();
                Task.WaitAny(Task.Run(() => Fail(fatal)));
                Task.WaitAny(Later("dropped"));
                Quit(0);
                break;
        }
    }
}
