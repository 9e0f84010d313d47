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

    // The argument is a number of idle threads to start first.
    static void Main(string[] args)
    {
        int count = args.Length > 0 ? int.Parse(args[0]) : 0;
        var started = new System.Threading.CountdownEvent(count);
        for (int i = 0; i < count; i++)
            new System.Threading.Thread(() => { started.Signal(); System.Threading.Thread.Sleep(-1); }) { IsBackground = true }.Start();
        started.Wait();
        Run();
    }
}
