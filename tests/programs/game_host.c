/* Embeds Mono as a game engine does: game_host [RUNTIME OPTION] ASSEMBLY. It calls Main itself. */
#include <mono/jit/jit.h>
#include <mono/metadata/assembly.h>
#include <mono/metadata/mono-config.h>
#include <mono/metadata/mono-debug.h>

int main(int argc, char **argv)
{
    mono_config_parse(NULL);
    mono_jit_parse_options(argc - 2, argv + 1);
    mono_debug_init(MONO_DEBUG_FORMAT_MONO);
    MonoDomain *domain = mono_jit_init("game");
    MonoImage *image = mono_assembly_get_image(mono_domain_assembly_open(domain, argv[argc - 1]));
    MonoMethod *start = mono_get_method(image, mono_image_get_entry_point(image), NULL);
    return *(int *)mono_object_unbox(mono_runtime_invoke(start, NULL, NULL, NULL));
}
