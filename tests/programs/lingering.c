#include <sched.h>
#include <signal.h>

static volatile int is_asleep;

void sleep_through_one_signal(void) {
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &before);
    is_asleep = 1;
    sigsuspend(&before);
    sigsuspend(&before);
    pthread_sigmask(SIG_SETMASK, &before, 0);
}

void wait_until_asleep(void) {
    while (!is_asleep)
        sched_yield();
}
