#include "cli/bundle_options.h"

#include "agent/reduce/reduce.h"

bool bundle_names_install(const Case *recorded, const struct install *install)
{
    const Scenario *scenario = recorded->spec->scenario;
    for (size_t i = 0; i < scenario->n_nodes; i++)
        if (g_str_equal(scenario->nodes[i]->install, install->name))
            return true;
    return false;
}

/* A file in a bundle, such as repro.sql, stands for the bundle. */
static const char *folder_of(const char *argument, struct arena *arena)
{
    if (!g_file_test(argument, G_FILE_TEST_IS_REGULAR))
        return argument;
    g_autofree char *folder = g_path_get_dirname(argument);
    return arena_strdup(arena, folder);
}

bool bundle_options_parse(struct invocation *call, struct bundle_options *options, const GOptionEntry *entries)
{
    GOptionEntry all[8] = {{"install", 'i', 0, G_OPTION_ARG_FILENAME_ARRAY, &options->installs,
                            "A server build; by default, the one that is installed", "[NAME=]DIR"}};
    for (size_t i = 0; entries[i].long_name; i++) {
        g_assert(i + 2 < G_N_ELEMENTS(all));
        all[i + 1] = entries[i];
    }
    g_option_context_add_group(call->options, host_options(&options->host));
    return command_parse(call, all, 1, 1);
}

bool bundle_options_open(struct invocation *call, struct bundle_options *options, const char *path, struct arena *arena)
{
    struct trial_host *host = &options->host;
    options->folder = folder_of(path, arena);
    options->recorded = replay_load(options->folder, options->original, arena, call->err);
    if (!options->recorded ||
        (host->installs.n_items == 0 &&
         !installs_open(&host->installs, options->installs, options->recorded->server->flavor, call->arena, call->err)))
        return false;
    host->install = host->installs.items[0];
    for (size_t i = host->installs.n_items; i-- > 0;) {
        if (!replay_fits(options->recorded, host->installs.items[i], call->err))
            return false;
        if (!bundle_names_install(options->recorded, host->installs.items[i]))
            host->install = host->installs.items[i];
    }
    return true;
}
