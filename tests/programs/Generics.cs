class Box<T>
{
    public T Content;

    public void Put(T item)
    {
        Content = item; // @put
    }
}

struct Pair
{
    public int Left, Right;
}

static class Generics
{
    static T Same<T>(T value)
    {
        return value; // @same
    }

    static void Main()
    {
        Same(1);
        Same(2.5);
        Same("three");
        Same(new Pair { Left = 4, Right = 5 });
        new Box<long>().Put(6);
        new Box<string>().Put("seven");
        new Box<bool>().Put(true); // @last
    }
}
