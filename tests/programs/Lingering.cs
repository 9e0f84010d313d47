// Ends while a background thread is deaf to the first signal, as a worker of the thread pool can be.
using System.Runtime.InteropServices;
using System.Threading;

static class Lingering {
    [DllImport("lingering")] static extern void sleep_through_one_signal();
    [DllImport("lingering")] static extern void wait_until_asleep();

    static int Main() {
        new Thread(() => Thread.Sleep(-1)) { IsBackground = true }.Start();
        var deaf = new Thread(sleep_through_one_signal) { IsBackground = true };
        deaf.Start();
        wait_until_asleep();
        return 7;
    }
}
