// A loop to step through, in a method with seven locals.
static class Loop
{
    class Order
    {
        public int Total = 12;
    }

    static void Run()
    {
        int n = 0;
        long sum = 0;
        double ratio = 0.5;
        string label = "loop";
        int[] sizes = { 1, 2, 3 };
        Order order = new Order();
        bool even = true;
        while (n < 1000) // @loop
        {
            sum += n + sizes[1] + order.Total + label.Length;
            ratio = -ratio;
            even = !even;
            n++; // @count
        }
    }

    static void Main()
    {
        Run();
    }
}
