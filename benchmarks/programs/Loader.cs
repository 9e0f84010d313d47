// Loads as many of the assemblies beside it as its first argument says. Given a second, it calls into each.
using System.Collections;
using System.Reflection;

static class Loader
{
    static int Main(string[] args)
    {
        var loaded = new Hashtable();
        for (int i = 0; i < int.Parse(args[0]); i++)
        {
            string name = "L" + i.ToString("000");
            Assembly assembly = Assembly.LoadFrom(name + ".dll");
            if (args.Length > 1)
                assembly.EntryPoint.Invoke(null, null);
            loaded[assembly] = null;
        }
        int distinct = loaded.Count;
        return distinct; // @loaded
    }
}
