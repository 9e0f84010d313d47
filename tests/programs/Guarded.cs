using System;

class Open<T>
{
    public static T Shared;
}

static class Guarded
{
    static int Main(string[] args)
    {
        string text = "text";
        int[] numbers = { 1, 2, 3 };
        object plain = new object();
        Open<int>.Shared = numbers.Length;
        return text.Length + Open<int>.Shared + (plain == null ? 0 : 35); // @ready
    }
}
