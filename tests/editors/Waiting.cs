using System;

class Waiting
{
    static void Main()
    {
        Console.WriteLine("ready");
        Console.ReadLine();
    }
}
