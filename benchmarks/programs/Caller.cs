// Calls the loop in count.c.
static class Caller
{
    [System.Runtime.InteropServices.DllImport("count")]
    static extern int count(int limit);

    static int Main()
    {
        return count(1000) - 1000;
    }
}
