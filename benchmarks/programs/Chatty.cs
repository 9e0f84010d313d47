static class Chatty
{
    static void Main()
    {
        for (int i = 0; i < 100000; i++)
            System.Console.WriteLine("line " + i);
    }
}
