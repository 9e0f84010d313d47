using System;

static class Lines
{
    static int Twice(int n)
    {
        return 2 * n; // @twice
    }

    static void NeverCalled()
    {
        Console.WriteLine("never"); // @never
    }

    static int Main()
    {
        int sum = 0; // @first
        // @comment

        sum += Twice(1); // @after-comment
        for (int i = 0; i < 3; i++)
        {
            sum += i; // @loop
        }
        Func<int, int> negate = n =>
        {
            return -n; // @inside-lambda
        };
        sum += Twice(2); // @second-call
        sum += negate(4);
        return sum; // @last
    }
}
