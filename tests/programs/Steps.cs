using System;

static class Steps
{
    static int Add(int a, int b)
    { // @add-open
        int sum = a + b; // @add-sum
        return sum; // @add-return
    } // @add-close

    static void Calls()
    {
        int x = Add(1, 2); // @call-1
        x = Add(x, 3); // @call-2
        x = Add(x, 4); // @call-3
        string text = x.ToString(); // @framework
        Console.WriteLine(text); // @print
    } // @calls-close

    static void Branches()
    {
        int n = 0; // @start
        while (n < 2) // @while
        { // @body-open
            if (n == 0) // @if
                n += 1; // @then
            else
                n += 10; // @else
        } // @body-close
        n = -n; // @after-loop
    }

    static int Factorial(int n)
    { // @factorial-open
        if (n <= 1) // @base-test
            return 1; // @base
        int rest = Factorial(n - 1); // @recurse
        return n * rest; // @multiply
    }

    interface IShape
    {
        int Sides();
    }

    class Square : IShape
    {
        public int Sides()
        { // @sides-open
            return 4;
        }
    }

    static int Negate(int n)
    { // @negate-open
        return -n;
    }

    static void Indirect()
    {
        IShape shape = new Square();
        Func<int, int> function = Negate;
        int sides = shape.Sides(); // @interface
        sides = function(sides); // @delegate
        Console.WriteLine(sides); // @indirect-end
    }

    static void Fail()
    {
        throw new InvalidOperationException();
    }

    static void Catch()
    {
        try
        {
            Fail(); // @fail
            Console.WriteLine("unreachable");
        }
        catch (InvalidOperationException) // @catch
        { // @catch-open
            Console.WriteLine("caught"); // @caught
        }
    }

    static int Main()
    {
        Calls();
        Branches();
        int product = Factorial(4);
        Indirect();
        Catch();
        return product; // @main-return
    } // @main-close
}
