// Ends while a worker of the thread pool is deaf to the first signal, as one on its way to sleep is.
using System.Runtime.InteropServices;
using System.Threading;

static class Lingering {
    [DllImport("lingering")] static extern void sleep_through_one_signal();
    [DllImport("lingering")] static extern void wait_until_asleep();

    static int Main() {
        new Thread(() => Thread.Sleep(-1)) { IsBackground = true }.Start();
        ThreadPool.QueueUserWorkItem(_ => sleep_through_one_signal());
        wait_until_asleep();
        return 7;
    }
}
