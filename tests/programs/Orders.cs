using System;

namespace Shop
{
    class Order
    {
        public int Price = 7;

        public int Total(int count)
        {
            int sum = Price * count; // @multiply
            return sum; // @return
        }
    }

    static class Program
    {
        static int Main(string[] args)
        {
            var order = new Order(); // @first
            Console.WriteLine("ordering");
            int total = order.Total(3); // @call
            Console.WriteLine("total " + total); // @print
            return total;
        }
    }
}
