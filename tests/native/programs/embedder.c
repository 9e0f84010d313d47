/* Embeds Mono as a game engine does, with no mono_main. Ignores its first argument, an option for `mono`. */
#include <dlfcn.h>

#define MONO(type, name) ((type (*)())dlsym(library, #name))

int main(int argc, char **argv)
{
    void *library = dlopen("libmonosgen-2.0.so.1", RTLD_NOW | RTLD_GLOBAL);
    MONO(void, mono_config_parse)(0L);
    MONO(void, mono_debug_init)(1);
    void *domain = MONO(void *, mono_jit_init)(argv[2]);
    void *assembly = MONO(void *, mono_domain_assembly_open)(domain, argv[2]);
    return MONO(int, mono_jit_exec)(domain, assembly, argc - 2, argv + 2);
}
