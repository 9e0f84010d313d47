using System;
using System.Collections.Generic;
using System.Runtime.InteropServices;

[assembly: System.Reflection.AssemblyVersion("1.2.3.4")]
[assembly: System.Runtime.CompilerServices.TypeForwardedTo(typeof(Uri))]

namespace Shop
{
    public enum Size : byte { Small = 1, Large = 200 }

    public static class Native
    {
        [DllImport("libc", EntryPoint = "getpid")]
        public static extern int ProcessId();
    }

    public class NoteAttribute : Attribute
    {
        public NoteAttribute(string text, Size size, Type type, int[] numbers, object boxed) { }
        public AttributeTargets Targets;
        public System.Security.SecurityRuleSet Rules { get; set; }
    }

    [Note("é", Size.Large, typeof(Size), new[] { 1, 2 }, 2.5, Targets = AttributeTargets.Class)]
    public abstract unsafe class Outer<T> : List<T>, IDisposable
    {
        [Note(null, Size.Small, null, null, Size.Large, Rules = System.Security.SecurityRuleSet.Level2)]
        public class Inner<U> { }

        public const string Text = "a\0é";
        public const char Letter = 'x';
        public const long Big = -5000000000;
        public const object Nothing = null;
        static volatile int counter;
        public int[,] Grid;
        public byte*[] Pointers;
        public Environment.SpecialFolder Folder;

        public string this[string key] { get { return key; } }
        public abstract void Dispose();

        public static V Pick<V>(T item, out V result, int count = 7)
        {
            try { fixed (char* text = "text") counter = *text; }
            catch (FormatException) { counter = 1; }
            catch (Exception) when (count > 0) { counter = 2; }
            finally { counter++; }
            return result = default(V);
        }
    }
}
