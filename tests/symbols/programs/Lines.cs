using System;
using System.Collections.Generic;
using System.Threading.Tasks;

namespace Shop
{
    partial class Lines
    {
        int first = 1; // @initializer
        // @after-initializer

        static int Add(int a, int b) // @signature
        { // @open
            // @comment
            int sum = a + b; // @sum
            return sum;
            // @before-close
        } // @close
        // @between-methods
        static void Compact() { // @compact
            int x = 1; int y = 2; // @two-statements
            Add(x, y);
        }

        public Lines()
        {
            // @in-constructor
            first++; // @constructor-body
        }

        public Lines(int unused) { }

        int last = 2; // @late-initializer

        static void Loops(int[] items)
        {
            int total = 0;
            for (int i = 0; i < 3; i++) // @for
            {
                int square = i * i; // @for-body
                total += square;
            }
            while (total > 0) // @while
            {
                total--; // @while-body
            }
            foreach (int item in items) // @foreach
                total += item; // @foreach-body
            total = Add( // @call
                1, // @argument
                2);
            Console.WriteLine(total); // @after-call
        }

        static void Lambdas(int outer) // @closure-signature
        { // @closure-open
            Func<int, int> twice = n => n * 2; // @lambda
            // @before-block-lambda
            Action block = () => // @block-lambda
            {
                // @in-lambda
                Console.WriteLine(outer); // @lambda-body
            };
            block();
            twice(1);
        }

        static async Task<int> Later()
        {
            const string Greeting = "héllo";
            const decimal Price = -1.50m;
            const DayOfWeek Day = DayOfWeek.Friday;
            const string Nothing = null;
            int kept = 1;
            // @in-async
            await Task.Yield(); // @await
            return kept + Greeting.Length + (int)Price + (int)Day + (Nothing ?? "").Length;
        }

        static IEnumerable<int> Count() // @iterator
        { // @iterator-open
            yield return 1;
        }

        static void Main()
        {
            (int left, int right) pair = (1, 2);
#line hidden
            Add(pair.left, 0);
#line 500 "Tëmplate.tt"
            Add(pair.right, 1);
#line default
        }
    }
}
