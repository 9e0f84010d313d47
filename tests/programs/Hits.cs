using System;
using System.Diagnostics;
using System.Linq;

namespace Shop
{
    class Cart<T>
    {
        int capacity = Hits.Twice(4); // @initializer

        public Cart() { }

        public Cart(int spare) { capacity += spare; }

        public int Size { get { return capacity; } } // @size

        public void Add(T item) { } // @add-one

        public void Add(T item, int count) { } // @add-many

        public U Map<U>(Func<int, U> convert) { return convert(capacity); } // @map
    }

    static class Hits
    {
        static int Auto { get; set; }

        public static int Twice(int n)
        { // @twice-open
            return n * 2;
        }

        static int Next(int n)
        { // @next-open
            return n + 1;
        }

        [DebuggerHidden] static int Hidden(int n) { return n; }

        [DebuggerStepThrough] static int Through(int n) { return Next(n); }

        [DebuggerNonUserCode] static int Foreign(int n) { return n; } // @foreign

        static int Main()
        { // @main-open
            int total = 0;
            for (int i = 1; i <= 20; i++)
            {
                string name = "n" + i;
                total += i; // @loop
            }
            var cart = new Cart<string>();
            cart.Add("a");
            new Cart<int>(1).Add(1, cart.Size);
            cart.Map(n => n + 0.5);
            total += new[] { 1, 2 }.Where(n => n > 1).Select(n => n * 100).Sum(); // @lambdas
            Debugger.Log(0, "test", "logged é\n");
            int chosen = Twice(Next(1)) + Twice(10); // @targets
            Auto = Foreign(Hidden(Auto)); // @skipped
            Through(1); // @through
            chosen = 1; // @jump-back
            chosen += 1; // @jump-from
            total = 0;
            try
            {
                if (Environment.GetEnvironmentVariable("BREAK") != null)
                    Debugger.Break(); // @break
            }
            finally
            {
                total = chosen; // @finally
            }
            return total;
        }
    }
}
