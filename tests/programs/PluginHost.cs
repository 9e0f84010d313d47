using System.Reflection;

static class PluginHost
{
    static int Main(string[] args)
    {
        Assembly plugin = Assembly.LoadFrom(args[0]); // @load
        return (int)plugin.GetType("Plugin").GetMethod("Triple").Invoke(null, new object[] { 5 });
    }
}
