using System;
using System.Runtime.InteropServices;

static class Callbacks
{
    delegate int Comparer(IntPtr a, IntPtr b);

    [DllImport("libc")]
    static extern void qsort(int[] items, IntPtr count, IntPtr size, Comparer compare);

    static int Compare(IntPtr a, IntPtr b)
    { // @open
        int difference = Marshal.ReadInt32(a) - Marshal.ReadInt32(b); // @compare
        return difference; // @return
    } // @close

    static int Main()
    {
        int[] items = { 2, 1 };
        qsort(items, (IntPtr)2, (IntPtr)4, Compare); // @sort
        return items[0]; // @sorted
    }
}
