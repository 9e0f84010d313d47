// Calls checksum.c.
using System;
using System.Runtime.InteropServices;

public static class Checksum
{
    [DllImport("checksum")]
    static extern int checksum(byte[] data, int length);

    public static void Main()
    {
        byte[] packet = { 10, 20, 12 };
        Console.WriteLine(checksum(packet, packet.Length));
    }
}
