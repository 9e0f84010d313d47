// Loads as many of the assemblies beside it as its argument says.
using System.Collections;
using System.Reflection;

static class Loader
{
    static int Main(string[] args)
    {
        var loaded = new Hashtable();
        for (int i = 0; i < int.Parse(args[0]); i++)
            loaded[Assembly.LoadFrom("L" + i.ToString("000") + ".dll")] = null;
        int distinct = loaded.Count;
        return distinct; // @loaded
    }
}
