// Stacks and steps that pass through C, emitted code, exception handlers and other AppDomains.
using System;
using System.Diagnostics;
using System.Reflection.Emit;
using System.Runtime.InteropServices;

public static class Mixed
{
    delegate int Callback(int value);

    [DllImport("relay")] static extern int relay(Callback callback, int value);
    [DllImport("libc")] static extern int raise(int signal);

    public static int Inner(int value)
    {
        return value + 1; // @inner
    }

    public static int Apply(Func<int, int> function, int argument)
    {
        return function(argument) + 1;
    }

    static void ThroughC()
    {
        int kept = 77;
        Console.WriteLine(relay(Inner, 5) + kept); // @relay
    }

    static void ThroughEmitted(int round)
    {
        var method = new DynamicMethod("Emitted" + round, typeof(int), new Type[0], typeof(Mixed));
        ILGenerator il = method.GetILGenerator();
        for (int i = 0; i < round; i++)
            il.Emit(OpCodes.Nop);
        il.Emit(OpCodes.Ldc_I4, round);
        il.Emit(OpCodes.Call, typeof(Mixed).GetMethod("Inner"));
        il.Emit(OpCodes.Ret);
        ((Func<int>)method.CreateDelegate(typeof(Func<int>)))();
    }

    static void InDomain()
    {
        Inner(AppDomain.CurrentDomain.Id);
    }

    static void Fail(string nothing)
    {
        int before = 3;
        try
        {
            Console.WriteLine(nothing.Length); // @fault
        }
        finally
        {
            Console.WriteLine(before); // @cleanup
        }
    }

    static int Fibonacci(int n)
    {
        if (n < 2)
            return n;
        int sum = Fibonacci(n - 1) + Fibonacci(n - 2); // @recurse
        return sum; // @summed
    }

    static int Descend(int depth)
    {
        if (depth == 0)
            return Inner(0);
        return Descend(depth - 1) + 1;
    }

    static void Main(string[] args)
    {
        switch (args[0])
        {
        case "c":
            ThroughC();
            break;
        case "emitted":
            for (int round = 0; round < 40; round++)
            {
                ThroughEmitted(round);
                GC.Collect();
                GC.WaitForPendingFinalizers();
            }
            break;
        case "domains":
            Inner(0);
            for (int round = 0; round < 2; round++)
            {
                AppDomain domain = AppDomain.CreateDomain("other");
                domain.DoCallBack(InDomain);
                AppDomain.Unload(domain);
            }
            Inner(0);
            break;
        case "finally":
            try { Fail(null); } catch (NullReferenceException) { Console.WriteLine("caught"); }
            break;
        case "fibonacci":
            Console.WriteLine(Fibonacci(30));
            break;
        case "deep":
            Descend(5000);
            break;
        case "child":
            Process child = Process.Start("/bin/sh", "-c \"exit 7\"");
            child.WaitForExit();
            Inner(child.ExitCode);
            break;
        case "bytes":
            byte[] image = System.IO.File.ReadAllBytes(typeof(Mixed).Assembly.Location);
            Type copy = System.Reflection.Assembly.Load(image).GetType("Mixed");
            copy.GetMethod("Apply").Invoke(null, new object[] { new Func<int, int>(Inner), 8 });
            break;
        case "sort":
            int[] numbers = { 3, 1, 2 };
            Array.Sort(numbers, (left, right) => Inner(left) - Inner(right)); // @sort
            break;
        case "signal":
            raise(int.Parse(args[1]));
            System.Threading.Thread.Sleep(-1);
            break;
        }
    }
}
