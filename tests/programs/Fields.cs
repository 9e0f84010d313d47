#pragma warning disable 219
public class Fields
{
    public struct Sample
    {
        public int a;
        public long b;
        public double c;
    }

    public static void Main()
    {
        int small = 5;
        long large = 512;
        Sample sample;
        sample.a = small;
        sample.b = large; // @large
        sample.c = 23323.5235;
        System.GC.KeepAlive(sample);
        System.GC.KeepAlive(null);
    }
}
