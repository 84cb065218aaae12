#include <stdio.h>

#include "cli/command.h"
#include "cli/scenario_reader.h"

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

static bool print(struct invocation *call)
{
    const char *text = scenario_builtin_text(call->arguments[0], call->arena, call->err);
    if (text)
        fputs(text, stdout);
    return text != NULL;
}

static enum exit_status run(struct invocation *call)
{
    return command_parse(call, NULL, 0, 1) && (call->n_arguments ? print : list)(call) ? STATUS_CLEAN : STATUS_USAGE;
}

const struct command scenarios_command = {
    .synopsis = "[NAME]",
    .summary = "List the built-in scenarios, or print one",
    .group = COMMANDS_TESTING,
    .run = run,
};
