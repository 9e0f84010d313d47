// Reports what it was given, or behaves as its first argument says.
using System;
using System.Diagnostics;
using System.IO;
using System.Text;

static class Echo
{
    static readonly Stream Out = Console.OpenStandardOutput();

    static void Write(Stream stream, string text)
    {
        byte[] bytes = Encoding.UTF8.GetBytes(text);
        stream.Write(bytes, 0, bytes.Length);
    }

    static int Main(string[] args)
    {
        switch (args[0])
        {
            case "surroundings":
                for (int i = 1; i < args.Length; i++)
                    Write(Out, "[" + args[i] + "]\n");
                Write(Out, "cwd=" + Environment.CurrentDirectory + "\n");
                Write(Out, "env=" + Environment.GetEnvironmentVariable("GREETING") + "\n");
                return 0; // @reported
            case "output":
                Write(Out, "one\n\n\ntwo\r\n\ttab \u001b[1m\n^done\n*stopped\n(gdb) \nprompt> ");
                Write(Console.OpenStandardError(), "trouble\n"); // @prompted
                foreach (byte part in Encoding.UTF8.GetBytes("é漢😀\n"))
                    Out.WriteByte(part);
                for (int i = 0; i < 20000; i++)
                    Write(Out, "line " + i + " é漢😀\n");
                Write(Out, "no newline");
                return 0;
            case "invalid":
                foreach (byte part in new byte[] { 97, 0xFF, 98, 0xE6, 0xBC, 99, 0xC3, 0xA9, 0, 100, 0xF0, 0x9F })
                    Out.WriteByte(part);
                return 0;
            case "exit":
                Environment.Exit(200);
                return 0;
            case "killed":
                Process.GetCurrentProcess().Kill();
                return 0;
            default:
                throw new ArgumentException(args[0]);
        }
    }
}
