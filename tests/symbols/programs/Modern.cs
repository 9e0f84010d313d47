global using System;
using System.Threading.Tasks;
using static System.Math;
using Text = System.Text;
using Numbers = int[];

Numbers items = [1, 2, 3];
var (low, high) = (items[0], Max(items[1], 3));
Console.WriteLine(Shop.Sum(items) + low + high); // @top-level
Shop.Fire();

class Shop(int size)
{
    public int Size => size;

    public static int Sum(Numbers items)
    {
        const (int a, int b)[] None = null;
        int total = None?.Length ?? 0;
        foreach (var item in items)
            total += item switch { > 2 => 30, _ => item }; // @body
        return total;
    }

    public static async void Fire()
    {
        await Task.CompletedTask;
    }
}
