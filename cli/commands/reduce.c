#include <stdio.h>
#include <unistd.h>

#include "agent/reduce/reduce.h"
#include "cli/bundle_options.h"
#include "common/bundle.h"
#include "common/duration.h"

enum { DEFAULT_BUDGET_MS = 60000 };

static enum exit_status run(struct invocation *call)
{
    struct bundle_options options = {0};
    char *budget_text = NULL;
    const GOptionEntry entries[] = {
        {"budget", 0, 0, G_OPTION_ARG_FILENAME, &budget_text, "The most time to spend (60s)", "TIME"},
        {0},
    };
    uint64_t budget_ms = DEFAULT_BUDGET_MS;
    if (!bundle_options_parse(call, &options, entries) || !command_time(call, "--budget", budget_text, &budget_ms))
        return STATUS_USAGE;
    if (access(options.folder, W_OK) != 0) {
        error_errno(call->err, "cannot write to %s", options.folder);
        return STATUS_USAGE;
    }

    int64_t began = g_get_monotonic_time();
    const Reduction *reduction =
        reduce_case(options.recorded, options.folder, &options.host, budget_ms, call->arena, call->err);
    if (!reduction)
        return STATUS_UNABLE;
    struct duration_text spent = duration_format((uint64_t)(g_get_monotonic_time() - began) / 1000);
    if (!reduction->finding) {
        error_set(call->err, "the failure did not show on %s in %u replays and %s",
                  options.host.install->server->version_text, reduction->replay->runs, spent.text);
        return STATUS_UNABLE;
    }
    printf("Reduced to %u statement%s and %u setting%s in %s. It showed %u of %u times on fresh servers.\n",
           reduction->statements, reduction->statements == 1 ? "" : "s", reduction->settings,
           reduction->settings == 1 ? "" : "s", spent.text, reduction->replay->shown, reduction->replay->runs);
    if (!reduction->finished)
        puts("It may shrink further: run this again to go on from here.");
    g_autofree char *path = g_build_filename(options.folder, BUNDLE_REPRO, NULL);
    puts(path);
    return STATUS_CLEAN;
}

const struct command reduce_command = {"BUNDLE [-i DIR] [--budget TIME]", "Shrink a failure to a short repro.sql",
                                       COMMANDS_FAILURES, run};
