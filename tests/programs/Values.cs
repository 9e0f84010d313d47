using System;

namespace Zoo
{
    enum Colour { Red, Green, Blue }

    enum Tiny : sbyte { Below = -1, Above = 1 }

    [Flags]
    enum Access { None = 0, Read = 1, Write = 2, Run = 4 }

    struct Point
    {
        public int X;
        public double Y;

        public double Sum(int extra)
        {
            return X + Y + extra; // @in-struct
        }
    }

    struct Segment
    {
        public byte Tag;
        public Point From, To;
        public string Name;
    }

    class Animal
    {
        public string Name = "Rex";
        protected int legs = 4;
    }

    class Dog : Animal
    {
        public Dog Friend;
        public Point Place;
        public Colour Coat = Colour.Blue;

        public int Walk(int steps, string where)
        {
            int paces = steps * legs;
            return paces + where.Length; // @in-instance
        }
    }

    static class Values
    {
        static void Keep(params object[] values) { }

        static void Primitives()
        {
            bool yes = true, no = false;
            char letter = 'a', newline = '\n';
            sbyte i8 = sbyte.MinValue;
            byte u8 = byte.MaxValue;
            short i16 = short.MinValue;
            ushort u16 = ushort.MaxValue;
            int i32 = int.MinValue;
            uint u32 = uint.MaxValue;
            long i64 = long.MinValue;
            ulong u64 = ulong.MaxValue;
            float single = 0.1f;
            double sum = 0.1 + 0.2, whole = 3, nan = double.NaN;
            Keep(yes, no, letter, newline, i8, u8, i16, u16, i32, u32, i64, u64, single, sum, whole, nan); // @primitives
        }

        static void Strings()
        {
            string plain = "text", empty = "", nothing = null;
            string escaped = "a\"b\\c\n\t", wide = "é漢😀", lone = "\ud800";
            Keep(plain, empty, nothing, escaped, wide, lone); // @strings
        }

        static void Enums()
        {
            Colour colour = Colour.Green, unnamed = (Colour)42;
            Access both = Access.Read | Access.Write, none = Access.None;
            Tiny negative = Tiny.Below;
            DayOfWeek day = DayOfWeek.Friday;
            Keep(colour, unnamed, both, none, negative, day); // @enums
        }

        static void Objects()
        {
            var point = new Point { X = 3, Y = 4.5 };
            var segment = new Segment { Tag = 9, To = point, Name = "edge" };
            var dog = new Dog { Place = point };
            dog.Friend = dog;
            Animal animal = dog, absent = null;
            object boxed = 42, boxedPoint = point;
            Keep(point, segment, dog, animal, absent, boxed, boxedPoint); // @objects
            point.Sum(1);
            dog.Walk(5, "park");
        }

        static void Arrays()
        {
            int[] numbers = { 10, 20, 30, 40, 50 }, none = { };
            string[] words = { "one", null };
            Point[] points = { new Point { X = 1, Y = 2 }, new Point { X = 3, Y = 4 } };
            int[][] jagged = { numbers, null };
            int[] million = new int[1000000];
            million[999999] = 7;
            Keep(numbers, none, words, points, jagged, million); // @arrays
        }

        // More arguments of each kind than there are registers for them.
        static void Arguments(int a, long b, string c, bool d, char e, short f, int g, Point h,
            double d0, float d1, double d2, double d3, double d4, double d5, double d6, double d7, double d8)
        {
            Keep(); // @arguments
        }

        static void Scopes()
        {
            int outer = 1;
            Keep(outer); // @before-blocks
            {
                int first = 2, twin = 3;
                Keep(first, twin); // @first-block
            }
            {
                string twin = "four";
                Keep(twin); // @second-block
            }
            foreach (int item in new[] { 5 })
            {
                Keep(item); // @foreach
            }
            outer = 6;
            Keep(outer); // @after-blocks
        }

        static void Main()
        {
            Primitives();
            Strings();
            Enums();
            Objects();
            Arrays();
            Arguments(1, -2, "c", true, 'e', -6, 7, new Point { X = 8, Y = 0.5 },
                0.5, 1.5f, 2.5, 3.5, 4.5, 5.5, 6.5, 7.5, 8.5);
            Scopes();
        }
    }
}
