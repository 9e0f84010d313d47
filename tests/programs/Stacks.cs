using System;
using System.Threading;

namespace Deep
{
    static class Stacks
    {
        static int Descend(int depth, string label)
        {
            long square = (long)depth * depth;
            double half = depth / 2.0;
            if (depth == 0)
                return 0; // @bottom
            int below = Descend(depth - 1, label); // @descend
            return below + (int)(square + half);
        }

        static int Compare(int left, int right)
        {
            return left - right; // @compare
        }

        static void Work()
        {
            int answer = 42;
            Console.WriteLine(answer); // @work
        }

        static void Main()
        {
            int outermost = 11;
            Descend(50, "down"); // @main-descend
            Array.Sort(new[] { 2, 1 }, Compare); // @main-sort
            var worker = new Thread(Work) { Name = "worker" };
            worker.Start();
            worker.Join();
            Console.WriteLine(outermost); // @main-end
        }
    }
}
