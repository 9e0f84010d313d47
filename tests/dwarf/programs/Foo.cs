using System;
using System.Collections.Generic;

public enum Color { Red, Green = 5, Dark = -2 }

[Flags]
public enum Access : byte { Read = 1, Write = 2, Run = 128 }

public class Animal
{
    public string Name;
    public Color Coat;
}

public class Dog : Animal
{
    public Dog Friend;
    public Foo.MyStruct Tag;
    public int Age { get; set; }

    public int Bark(int times)
    {
        return times + Age; // @bark
    }
}

public class Foo
{
    public struct MyStruct
    {
        public int a;
        public long b;
        public double c;
    }

    static void Wait(int round, string label)
    {
        Console.WriteLine("ready");
        Console.ReadLine(); // @wait
    }

    static T Same<T>(T item)
    {
        return item; // @same
    }

    static long Add(MyStruct whole, ref int counter, float ratio)
    {
        counter++; // @add
        return whole.a + whole.b;
    }

    static void Work(int round)
    {
        int value = 5; // @first
        long test = 512; // @second
        MyStruct my_struct;
        my_struct.a = 5; // @third
        my_struct.b = test;
        my_struct.c = 23323.5;
        string text = "héllo";
        int[] numbers = { 1, 2, 3 };
        int[,] grid = { { 1, 2, 3 }, { 4, 5, 6 } };
        MyStruct[] structs = { my_struct, new MyStruct() };
        string[] words = { "one", null };
        var list = new List<int> { 7, 8 };
        int? maybe = 9;
        Color color = Color.Dark;
        Access access = Access.Read | Access.Run;
        char letter = 'x';
        bool yes = true;
        var dog = new Dog { Name = "Rex", Coat = Color.Green, Age = 3, Tag = my_struct };
        dog.Friend = dog;
        Add(my_struct, ref value, 1.5f); // @call
        dog.Bark(2); // @after-call
        for (int i = 0; i < 2; i++) // @for
        {
            int inner = i + 40; // @declare
            value += inner; // @inner
        }
        Same(2.5); // @after-loop
        Same(text);
        GC.KeepAlive(new object[] { numbers, grid, structs, words, list, maybe, color, access, letter, yes });
    }

    public static void Main()
    {
        for (int round = 0; round < 2; round++)
        {
            Work(round); // @work
            Wait(round, "waiting"); // @main
        }
        Console.WriteLine("done");
    }
}
