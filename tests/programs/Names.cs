using System;
using System.Collections.Generic;
using System.Linq;
using System.Threading.Tasks;

namespace Deep
{
    class Box<T>
    {
        public Box() { GC.KeepAlive(Size); }

        int Size { get { return Walk<string>("a").First(); } }

        IEnumerable<int> Walk<U>(U start)
        {
            int captured = 1;
            yield return new[] { 1 }.Select(n => Names.Run(n + captured).Result).Sum();
        }
    }

    static class Names
    {
        public static async Task<int> Run(int seed)
        {
            Func<int, Task<int>> step = async n => await Task.FromResult(Leaf(ref n, out seed));
            return await step(seed);
        }

        static int Leaf(ref int a, out int b)
        {
            return b = a; // @leaf
        }

        static void Main()
        {
            Action make = () => new Box<int>();
            make();
        }
    }
}
