#include <inttypes.h>
#include <stdio.h>

#include "cli/command.h"
#include "coordinator/prune.h"

static enum exit_status prune(const char *dir, const struct prune_filter *filter, bool dry_run, struct error *err)
{
    g_autoptr(Store) store = store_open(dir, STORE_WRITE, err);
    if (!store)
        return STATUS_USAGE;
    g_autoptr(GArray) sweeps = prune_select(store, filter);
    if (filter->sweep && !sweeps->len) {
        error_set(err, "%s has no sweep %" PRIu64 " that has ended and may go", dir, filter->sweep);
        return STATUS_USAGE;
    }
    for (guint i = 0; i < sweeps->len; i++) {
        uint64_t sweep = g_array_index(sweeps, uint64_t, i);
        if (!dry_run && !prune_sweep(store, dir, sweep, err))
            return STATUS_UNABLE;
        printf("%s sweep %" PRIu64 "\n", dry_run ? "would prune" : "pruned", sweep);
    }
    return STATUS_CLEAN;
}

static enum exit_status run(struct invocation *call)
{
    char *dir = NULL, *sweep_text = NULL, *age_text = NULL, *keep_text = NULL;
    gboolean dry_run = FALSE;
    const GOptionEntry entries[] = {
        {"dir", 0, 0, G_OPTION_ARG_FILENAME, &dir, "A coordinator's or a run's folder", "DIR"},
        {"sweep", 0, 0, G_OPTION_ARG_FILENAME, &sweep_text, "This sweep", "N"},
        {"older-than", 0, 0, G_OPTION_ARG_FILENAME, &age_text, "Those that ended longer ago, such as 30d", "TIME"},
        {"keep", 0, 0, G_OPTION_ARG_FILENAME, &keep_text, "All but the newest N", "N"},
        {"dry-run", 0, 0, G_OPTION_ARG_NONE, &dry_run, "Only say which would go", NULL},
        {0},
    };
    int64_t sweep = 0, keep = 0;
    uint64_t age_ms = 0;
    bool valid = command_parse(call, entries, 0, 0) && command_require(call, "--dir", dir) &&
                 (sweep_text || age_text || command_require(call, "--sweep, --older-than or --keep", keep_text)) &&
                 command_number(call, "--sweep", sweep_text, 1, INT64_MAX, &sweep) &&
                 command_number(call, "--keep", keep_text, 0, INT32_MAX, &keep) &&
                 command_time(call, "--older-than", age_text, &age_ms);
    struct prune_filter filter = {(uint64_t)sweep, age_ms, (uint64_t)keep};
    return valid ? prune(dir, &filter, dry_run, call->err) : STATUS_USAGE;
}

const struct command prune_command = {
    .synopsis = "--dir DIR [--sweep N] [--older-than TIME] [--keep N]",
    .summary = "Delete old sweeps, with their logs and bundles",
    .group = COMMANDS_FLEET,
    .run = run,
};
