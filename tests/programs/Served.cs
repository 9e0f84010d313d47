// Answers each line of its input, as a server would, or fails as the line says.
using System;
using System.IO;
using System.Reflection;
using System.Reflection.Emit;
using System.Runtime.InteropServices;

static class Served
{
    [DllImport("libc")]
    static extern IntPtr strlen(IntPtr text);

    static int Recurse(int depth) => Recurse(depth + 1) + 1;

    static void Answer(string line)
    {
        var place = new Version(1, line.Length);
        Console.WriteLine("got " + line + " " + place); // @answer
    }

    static void Emit()
    {
        var assembly = AppDomain.CurrentDomain.DefineDynamicAssembly(new AssemblyName("Made"), AssemblyBuilderAccess.Run);
        var type = assembly.DefineDynamicModule("Made").DefineType("Relay", TypeAttributes.Public);
        var il = type.DefineMethod("Call", MethodAttributes.Public, null, new[] { typeof(Action) }).GetILGenerator();
        il.Emit(OpCodes.Ldarg_1);
        il.Emit(OpCodes.Callvirt, typeof(Action).GetMethod("Invoke"));
        il.Emit(OpCodes.Ret);
        object made = Activator.CreateInstance(type.CreateType());
        made.GetType().GetMethod("Call").Invoke(made, new object[] { new Action(() => Answer("emit")) });
    }

    static int Main()
    {
        Console.Write("name> ");
        for (string line; (line = Console.ReadLine()) != null && line != "quit";)
        {
            if (line == "segfault")
                strlen((IntPtr)8);
            else if (line == "overflow")
                Recurse(0);
            else if (line == "emit")
                Emit();
            else if (line.StartsWith("load "))
                Assembly.Load(File.ReadAllBytes(line.Substring(5))).EntryPoint.Invoke(null, new object[] { new string[0] });
            else
                Answer(line);
        }
        return 7;
    }
}
