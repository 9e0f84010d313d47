// Generic code that the runtime shares between reference types, and structs whose layout only it knows.
using System;
using System.Collections.Generic;
using System.Runtime.InteropServices;

struct Pair<A, B>
{
    public byte Tag;
    public A First;
    public B Second;

    public A Pick()
    {
        return First; // @pick
    }
}

[StructLayout(LayoutKind.Explicit)]
struct Overlay
{
    [FieldOffset(0)] public int Whole;
    [FieldOffset(2)] public short High;
}

class Box<T>
{
    public T Item;

    public void Put(T item)
    {
        var pair = new Pair<T, long> { Tag = 7, First = item, Second = 1L << 40 };
        T none = default(T);
        Item = pair.Pick(); // @put
    }

    public static U Convert<U>(T from, U to)
    {
        U[] both = { to, default(U) };
        return both[0]; // @convert
    }
}

class Crate : Box<Version> { }

static class Shared
{
    static void Main()
    {
        new Box<string>().Put("text");
        new Crate().Put(new Version(1, 2));
        new Box<float>().Put(1.5f);
        Box<string>.Convert<Uri>("from", null);
        var overlay = new Overlay { Whole = 0x30004 };
        var entry = new KeyValuePair<int, double>(3, 0.25);
        Console.WriteLine(overlay.High + entry.Key); // @structs
    }
}
