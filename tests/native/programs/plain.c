/* A program with no Mono in it. Each letter on its input is an order, and it echoes each one done. */
#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

struct point { int x, y; const char *label; };
struct point origin = {3, 4, "a \"b\""};
volatile long watched[6], spins;

int twice(int n)
{
    int doubled = n * 2; // @twice
    return doubled;
}

int measure(struct point *p, int scale)
{
    int sizes[3] = {10, 20, 30};
    int total = twice(p->x); // @call
    total += sizes[1] * scale; // @after
    return total;
}

static void *spin(void *unused)
{
    for (;;)
        spins++;
}

static void *leave(void *unused)
{
    __asm__("mov $60, %eax"); /* SYS_exit */
    __asm__("syscall"); // @leave
}

static void handle(int number) { write(1, "!", 1); }

int main(int count, char **arguments)
{
    pthread_t thread;
    char order;
    void *library;
    int (*late)(int);
    signal(SIGTRAP, handle);
    signal(SIGUSR1, handle);
    while (read(0, &order, 1) == 1) {
        switch (order) {
        case 'm': measure(&origin, 2); break;
        case 'h': for (origin.y = 0; origin.y < 20; origin.y++) measure(&origin, 1); break;
        case 'w': watched[0] = 0;
            break; // @written
        case 'l': (late = dlsym(library = dlopen(arguments[1], RTLD_NOW), "late"))(5); break;
        case 'c': dlclose(library); break;
        case 'o': /* Other data where the library was, and then another library. */
            mmap((void *)((long)late & -4096), 4096, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0);
            dlopen("./other", RTLD_NOW);
            break;
        case 'r': (late = dlsym(dlopen("./other", RTLD_NOW), "late"))(5); break;
        case 's': (late = dlsym(dlopen("./shapes", RTLD_NOW), "late"))(5); break;
        case 'q': pthread_create(&thread, 0, leave, 0); break;
        case 't': pthread_create(&thread, 0, spin, 0); break;
        case 'i': __asm__("int3"); break;
        case 'u': raise(SIGUSR1); break;
        case 'f': *(volatile int *)24 = 1; break; // @fault
        case 'k': raise(SIGKILL);
        case 'x': exit(9);
        }
        write(1, &order, 1);
    }
    return 0;
}
