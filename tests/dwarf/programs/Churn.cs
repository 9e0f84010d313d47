using System;
using System.Collections.Generic;
using System.Reflection.Emit;
using System.Threading;

// Compiles and frees code until its input ends.
public class Churn
{
    class Growing<T> { public Growing<List<T>> Larger = null; }

    static void Emit(Growing<int> endless)
    {
        for (int n = 0; ; n++)
        {
            var method = new DynamicMethod("Made" + n, typeof(int), Type.EmptyTypes);
            ILGenerator il = method.GetILGenerator();
            il.Emit(OpCodes.Ldc_I4, n);
            il.Emit(OpCodes.Ret);
            if (((Func<int>)method.CreateDelegate(typeof(Func<int>)))() != n)
                Environment.Exit(1);
            if (n == 200)
                Console.WriteLine("ready");
            if (n % 50 == 0)
            {
                GC.Collect();
                Thread.Sleep(5);
            }
        }
    }

    public static void Main()
    {
        new Thread(() => Emit(new Growing<int>())) { IsBackground = true }.Start();
        Console.In.ReadToEnd();
        Console.WriteLine("done");
    }
}
