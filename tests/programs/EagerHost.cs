// Loads several assemblies with no compilation in between, and calls the last.
using System.Reflection;

static class EagerHost
{
    static int Main(string[] args)
    {
        Assembly plugin = Assembly.LoadFrom(args[0]);
        foreach (string path in args)
            plugin = Assembly.LoadFrom(path);
        return (int)plugin.GetType("Plugin").GetMethod("Triple").Invoke(null, new object[] { 5 });
    }
}
