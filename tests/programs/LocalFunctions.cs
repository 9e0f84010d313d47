using System;

class LocalFunctions
{
    int field = 7;

    void Run(int argument)
    {
        int outer = 30;
        (int Width, int Height) size = (3, 4);
        int Add(int amount)
        {
            return amount + outer + argument + field; // @inside
        }
        Add(size.Width); // @outside
    }

    static void Main() => new LocalFunctions().Run(1);
}
