public static class Plugin
{
    public static int Triple(int n)
    {
        return 3 * n; // @triple
    }
}
