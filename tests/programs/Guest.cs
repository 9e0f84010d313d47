static class Guest
{
    static int visits;

    static void Main(string[] args)
    {
        string origin = args[0];
        visits++;
        System.Console.WriteLine(origin); // @visit
    } // @leave
}
