#include <stdio.h>

#include "cli/command.h"
#include "cli/scenario_reader.h"
#include "common/yaml_print.h"

static bool list(struct invocation *call)
{
    g_autoptr(Origins) origins = origins_new();
    struct scenarios all = {0};
    if (!scenarios_read("all", NULL, &all, origins, call->arena, call->err))
        return false;
    for (size_t i = 0; i < all.n_items; i++)
        printf("%-14s %s\n", all.items[i]->name, all.items[i]->description);
    return true;
}

static bool print_as_read(struct invocation *call, char *const *overlays)
{
    g_autoptr(Origins) origins = origins_new();
    struct scenarios read = {0};
    if (!scenarios_read(call->n_arguments ? call->arguments[0] : "all", overlays, &read, origins, call->arena,
                        call->err))
        return false;
    for (size_t i = 0; i < read.n_items; i++) {
        if (!scenario_validate(read.items[i], origins, call->err))
            return false;
        g_autofree char *text = yaml_print(read.items[i]);
        printf("%s%s", i ? "---\n" : "", text);
    }
    return true;
}

static bool show(struct invocation *call, char *const *overlays)
{
    if (!overlays && !call->n_arguments)
        return list(call);
    const char *builtin = overlays ? NULL : scenario_builtin_text(call->arguments[0], call->arena, call->err);
    return builtin ? fputs(builtin, stdout) >= 0 : print_as_read(call, overlays);
}

static enum exit_status run(struct invocation *call)
{
    char **overlays = NULL;
    const GOptionEntry entries[] = {
        {"with", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, (void *)&overlays, "Merge a partial scenario into it", "FILE"},
        G_OPTION_ENTRY_NULL,
    };
    return command_parse(call, entries, 0, 1) && show(call, overlays) ? STATUS_CLEAN : STATUS_USAGE;
}

const struct command scenarios_command = {
    .synopsis = "[NAME|FILE] [--with FILE]...",
    .summary = "List the built-in scenarios, print one, or check a file",
    .group = COMMANDS_TESTING,
    .run = run,
};
