// Variables that a call can change, each in another way, and one that it cannot.
using System;

unsafe class Aliases
{
    static int* toLocal, toArgument;
    static Action change;
    static int shared = 30;

    static int Change()
    {
        ++*toLocal;
        ++*toArgument;
        shared++;
        change();
        return 0;
    }

    int Look(int plain, int argument, ref int reference)
    {
        int local = 10, captured = 40;
        toLocal = &local;
        toArgument = &argument;
        change = () => captured++;
        return plain + local + argument + reference + captured; // @stop
    }

    static void Main()
    {
        new Aliases().Look(1, 20, ref shared);
    }
}
