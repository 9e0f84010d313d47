// Collections to open, and locals for an expression. The argument scales the collections.
using System.Collections.Generic;

static class Data
{
    class Order
    {
        public int Id;
        public string Name;
        public int Total { get { return Id * 3; } }
    }

    static int Main(string[] args)
    {
        int n = 4, scale = args.Length > 0 ? int.Parse(args[0]) : 1;
        var order = new Order { Id = 2 };
        int[] sizes = { 10, 20, 30 };
        var names = new List<string> { "a", "b" };
        var orders = new List<Order>();
        for (int i = 0; i < 1000 * scale; i++)
            orders.Add(new Order { Id = i, Name = "order " + i });
        var numbers = new int[1000000 * scale];
        for (int i = 0; i < numbers.Length; i++)
            numbers[i] = i;
        var table = new Dictionary<int, string>();
        for (int i = 0; i < 100000 * scale; i++)
            table[i] = "v" + i;
        return n + order.Id + sizes.Length + names.Count; // @ready
    }
}
