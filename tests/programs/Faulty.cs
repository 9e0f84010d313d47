// Does as each line of its input says, in Main or inside a debugger's call to Obey.
using System;
using System.Runtime.InteropServices;

static class Faulty
{
    [DllImport("libc")]
    static extern IntPtr strlen(IntPtr text);

    static int Recurse(int depth) => Recurse(depth + 1) + 1;

    static void Answer(string line)
    {
        Console.WriteLine("got " + line); // @answer
    }

    static bool Obey(string prompt)
    {
        Console.Write(prompt);
        string line = Console.ReadLine();
        if (line == "exit")
            Environment.Exit(3);
        else if (line == "crash")
            strlen((IntPtr)8);
        else if (line == "overflow")
            Recurse(0);
        else if (line == null || line == "quit")
            return false;
        else if (line != "")
            Answer(line);
        return true;
    }

    static int Main()
    {
        while (Obey("name> ")) { }
        return 7;
    }
}
