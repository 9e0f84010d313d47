/* Runs Mono from a shared library that is loaded only after start-up. */
#include <dlfcn.h>

int main(int argc, char **argv)
{
    void *library = dlopen("libmonosgen-2.0.so.1", RTLD_NOW | RTLD_GLOBAL);
    int (*mono_main)(int, char **) = dlsym(library, "mono_main");
    return mono_main(argc, argv);
}
