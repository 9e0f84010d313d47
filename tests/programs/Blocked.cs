using System;

static class Blocked
{
    static int Main()
    {
        Console.WriteLine("waiting");
        string line = Console.ReadLine();
        return line.Length;
    }
}
