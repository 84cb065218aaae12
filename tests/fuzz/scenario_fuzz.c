/* A scenario file, alone and as an overlay. What is accepted must print as YAML that reads back. */
#include "cli/scenario_reader.h"
#include "common/yaml_print.h"
#include "fuzz.h"

static void read_scenario(const char *name, char *const *overlays, struct arena *arena)
{
    g_autoptr(Origins) origins = origins_new();
    struct scenarios scenarios = {0};
    struct error err;
    if (!scenarios_read(name, overlays, &scenarios, origins, arena, &err) ||
        !scenario_validate(scenarios.items[0], origins, &err))
        return;
    g_autofree char *printed = yaml_print(scenarios.items[0]);
    if (!yaml_message_parse(arena, &scenario__descriptor, "printed", printed, NULL, &err))
        g_error("%s\n%s", err.message, printed);
}

void fuzz_one(const char *text, size_t size, struct arena *arena)
{
    const char *path = fuzz_file(text, size, arena);
    read_scenario(path, NULL, arena);
    read_scenario("replica", (char *[]){(char *)path, NULL}, arena);
}
