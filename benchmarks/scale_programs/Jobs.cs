// The first argument names a job, and the second is its size.
using System;
using System.Collections.Generic;
using System.IO;
using System.Reflection;
using System.Threading;

static class Jobs
{
    static void Main(string[] args)
    {
        int size = int.Parse(args[1]);
        switch (args[0])
        {
            case "threads": Threads(size); break;
            case "assemblies": Assemblies(size); break;
            case "elements": Elements(size); break;
            case "output": Output(size); break;
            case "frames": Descend(size); break;
        }
    }

    static void Threads(int size)
    {
        var started = new CountdownEvent(size);
        for (int i = 0; i < size; i++)
            new Thread(() => { started.Signal(); Thread.Sleep(-1); }) { IsBackground = true, Name = "idle" }.Start();
        started.Wait();
        Count();
    }

    static void Count()
    {
        int n = 0;
        string label = "count";
        int[] sizes = { 1, 2, 3 };
        while (n < label.Length * 1000000) // @count
            n += sizes[0];
    }

    static int Assemblies(int size)
    {
        var loaded = new HashSet<Assembly>();
        for (int i = 0; i < size; i++)
            loaded.Add(Assembly.LoadFrom("S" + i.ToString("000") + ".dll"));
        int distinct = loaded.Count;
        return distinct; // @loaded
    }

    static int Elements(int size)
    {
        var array = new int[size];
        for (int i = 0; i < size; i++)
            array[i] = i;
        var list = new List<int>(array);
        return list.Count; // @filled
    }

    static void Output(int size)
    {
        using (var output = new StreamWriter(Console.OpenStandardOutput()))
            for (int i = 0; i < size; i++)
                output.WriteLine("line " + i);
    }

    static int Descend(int left)
    {
        if (left == 1)
            return 1; // @bottom
        return Descend(left - 1) + 1;
    }
}
