// Keeps values of many kinds where a reader of its memory can find them, and waits.
using System;
using System.Collections.Generic;

enum Mood { Calm, Cross }

struct Pair<T>
{
    public T First;
    public object Second;
}

class Hoard
{
    static Hoard root;
    static object tangle;
    [ThreadStatic] static string mine;

    public Hoard Self;
    public string Text = "text";
    public int[,] Grid = { { 1, 2 }, { 3, 4 } };
    public List<string> Words = new List<string> { "one" };
    public Pair<long>[] Pairs = { new Pair<long> { First = 1, Second = Mood.Cross } };
    public object Boxed = new Pair<string> { First = "first", Second = 2.5 };

    static void Wait<T>(T word)
    {
        Console.WriteLine(word);
        Console.ReadLine();
    }

    static void Main()
    {
        root = new Hoard();
        root.Self = root;
        tangle = "leaf";
        for (int i = 0; i < 30; i++)
            tangle = new Pair<object> { First = tangle, Second = tangle };
        mine = "ready";
        Wait(mine);
    }
}
