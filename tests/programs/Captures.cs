using System;
using System.Collections.Generic;
using System.Threading.Tasks;

class Captures
{
    int field = 7;

    void Closures(int argument, int plain)
    {
        const int Limit = 3;
        int outer = 30;
        for (int index = 0; index < 1; index++)
        {
            int inner = index + 5;
            Func<int, int> first = x =>
            {
                int own = x + 1;
                Func<int> second = () =>
                {
                    return own + inner + outer + argument + field; // @nested
                };
                return second(); // @lambda
            };
            argument++;
            first(Limit); // @method
        }
        GC.KeepAlive(plain); // @after
    }

    IEnumerable<int> Count(int limit)
    {
        int total = field;
        for (int step = 1; step <= limit; step++)
        {
            total += step;
            yield return total; // @iterator
        }
        for (long step = 9; step < 10; step++)
        {
            yield return (int)step; // @second-loop
        }
        GC.KeepAlive(total); // @iterated
    }

    async Task<int> Wait(string label)
    {
        int before = field;
        int shared = 2;
        Func<int> read = () => shared + label.Length;
        await Task.Yield();
        {
            int after = before + read();
            await Task.Yield();
            GC.KeepAlive(after); // @async
        }
        Func<int, Task> later = async amount =>
        {
            int mine = amount + shared;
            await Task.Yield();
            GC.KeepAlive(mine); // @async-lambda
        };
        await later(4);
        return before;
    }

    static void Generic<T>(T item)
    {
        Action show = () =>
        {
            GC.KeepAlive(item); // @generic
        };
        show();
    }

    static void Main()
    {
        var captures = new Captures();
        captures.Closures(1, 2);
        foreach (int each in captures.Count(1)) { }
        captures.Wait("tag").Wait();
        Generic("text");
    }
}
