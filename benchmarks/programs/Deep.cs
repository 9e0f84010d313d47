// A loop at the bottom of 5,000 calls.
static class Deep
{
    static int Run(int depth)
    {
        if (depth < 5000)
            return Run(depth + 1) + 1;
        int n = 0;
        while (n < 1000)
            n++; // @count
        return n;
    }

    static void Main()
    {
        Run(1);
    }
}
