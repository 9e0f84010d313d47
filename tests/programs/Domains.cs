using System;
using System.IO;
using System.Reflection;

// Loads Guest.exe three times: into two AppDomains, one after the other, and from bytes.
static class Domains
{
    static void Main(string[] args)
    {
        for (int round = 0; round < 2; round++)
        {
            AppDomain domain = AppDomain.CreateDomain("guest");
            domain.ExecuteAssembly(args[0], new[] { "domain" });
            AppDomain.Unload(domain);
        }
        Assembly copy = Assembly.Load(File.ReadAllBytes(args[0]), File.ReadAllBytes(args[1]));
        copy.EntryPoint.Invoke(null, new object[] { new[] { "bytes" } });
    }
}
