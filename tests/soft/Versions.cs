// What agents of different ages treat differently.
using System;
using System.Collections.Generic;

class Outer<T>
{
    public enum Mood { Calm, Wild }
}

static class Versions
{
    static int number = 5;
    static string text = "five";
    static Outer<int>.Mood mood;
    static Dictionary<int, int> squares = new Dictionary<int, int> { { 2, 4 }, { 3, 9 }, { 5, 25 } };

    static int OrNine(int? given) => given ?? 9;
    static ref int Number() => ref number;
    static ref string Text() => ref text;
    static int Rank(Outer<int>.Mood given) => (int)given + 1;
    static Outer<int>.Mood Wild() => Outer<int>.Mood.Wild;
    static string Show(object given) => given.ToString();

    static int Main()
    {
        squares.Remove(3);
        Console.Write("name> ");
        string line = Console.ReadLine();
        return OrNine(null); // @ready
    }
}
