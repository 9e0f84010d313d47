using System;
using System.Collections.Generic;
using System.Threading.Tasks;

// Prints a stack trace through every kind of method that Mono spells in its own way.
namespace Shop.Büro
{
    class Outer<T>
    {
        public Outer(T first) { Traces.Fail(); }

        public class Inner<U>
        {
            public void Pair<V>(T t, U u, V v, Dictionary<string, List<V>> map) { Traces.Fail(); }
        }

        public static void Plain(T[] items, List<T>.Enumerator nested) { Traces.Fail(); }
    }

    struct Point : IDisposable
    {
        public Point(int x) { Traces.Fail(); }
        public int this[int i] { get { return Traces.Fail(); } }
        void IDisposable.Dispose() { Traces.Fail(); }
    }

    class Broken
    {
        public static int Value = Traces.Fail();
    }

    static class Traces
    {
        public static int Fail() { throw new InvalidOperationException("no"); }

        static void Over(int a) { Fail(); }
        static void Over(string a) { Fail(); }
        static void Over(ref int a, out long[,] b, params int?[][] c) { b = null; Fail(); }
        static void Over<T>(T a) { Fail(); }
        static void Over<T, U>(T a) { Fail(); }
        static void Over(List<int> a) { Fail(); }
        static void Over(List<string> a) { Fail(); }
        static unsafe void Over(byte* a, Environment.SpecialFolder b, IntPtr c) { Fail(); }

        static IEnumerable<int> Numbers<T>()
        {
            yield return 1;
            yield return Fail();
        }

        static async Task Later()
        {
            int before = 1;
            await Task.Yield();
            before += Fail();
        }

        static void Show(Action action)
        {
            try { action(); }
            catch (Exception error) { Console.WriteLine(error); }
        }

        static unsafe void Main()
        {
            int captured = 1;
            long[,] grid;
            Show(() => new Outer<int>.Inner<string>().Pair(1, "", 2.0, null));
            Show(() => Outer<string>.Plain(null, default(List<string>.Enumerator)));
            Show(() => new Outer<int>(1));
            Show(() => new Point(captured));
            Show(() => captured = new Point()[0]);
            Show(() => ((IDisposable)new Point()).Dispose());
            Show(() => captured = Broken.Value);
            Show(() => Over(1));
            Show(() => Over(""));
            Show(() => Over(ref captured, out grid));
            Show(() => Over(1.0));
            Show(() => Over<object, int>(null));
            Show(() => Over(new List<int>()));
            Show(() => Over(new List<string>()));
            Show(() => Over(null, 0, IntPtr.Zero));
            Show(() => { foreach (int each in Numbers<string>()) captured += each; });
            Show(() => Later().GetAwaiter().GetResult());
            Show(() => Task.Run(() => Fail()).Wait());
            Show(() => typeof(Traces).GetMethod("Fail").Invoke(null, null));
            Console.WriteLine(Environment.StackTrace);
        }
    }
}
