// A small program to debug: integers, a struct filled field by field, and one call.
// Comments such as the ones below name lines, so that scripts need no line numbers.
using System;

public static class Survey
{
    public struct Reading
    {
        public int Station;
        public long Samples;
        public double Total;
    }

    static double Mean(Reading reading)
    {
        double mean = reading.Total / reading.Samples; // @divide
        return mean;
    }

    public static int Main()
    {
        int station = 5;
        long samples = 512;

        Reading reading;
        reading.Station = station; // @fill
        reading.Samples = samples;
        reading.Total = 1664.5;

        double mean = Mean(reading);
        Console.WriteLine("Station {0} averages {1}", station, mean);
        return (int)mean;
    }
}
