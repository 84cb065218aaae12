#include <stdio.h>
#include <unistd.h>

#include "agent/reduce/reduce.h"
#include "cli/bundle_options.h"
#include "common/bundle.h"
#include "common/duration.h"
#include "common/signature.h"
#include "coordinator/report/report.h"
#include "coordinator/store.h"
#include "coordinator/triage/triage.h"

enum { DEFAULT_BUDGET_MS = 60000 };

static const char *outcome_of(const Reduction *reduction, const struct install *install, struct arena *arena)
{
    struct duration_text spent = duration_format(reduction->spent_ms);
    if (!reduction->finding && reduction->replay->runs == 0)
        return arena_printf(arena, "no replay ended within %s; give a larger --budget", spent.text);
    if (!reduction->finding)
        return arena_printf(arena, "the failure did not show on %s in %u replays and %s", install->server->version_text,
                            reduction->replay->runs, spent.text);
    return arena_printf(
        arena, "Reduced to %u statement%s and %u setting%s in %s. It showed %u of %u times on fresh servers.",
        reduction->statements, reduction->statements == 1 ? "" : "s", reduction->settings,
        reduction->settings == 1 ? "" : "s", spent.text, reduction->replay->shown, reduction->replay->runs);
}

static enum exit_status reduce_one(struct invocation *call, struct bundle_options *options, uint64_t budget_ms)
{
    if (!bundle_options_open(call, options, call->arguments[0], call->arena))
        return STATUS_USAGE;
    if (access(options->folder, W_OK) != 0) {
        error_errno(call->err, "cannot write to %s", options->folder);
        return STATUS_USAGE;
    }
    const Reduction *reduction =
        reduce_case(options->recorded, options->folder, &options->host, budget_ms, call->arena, call->err);
    if (!reduction)
        return STATUS_UNABLE;
    const char *outcome = outcome_of(reduction, options->host.install, call->arena);
    if (!reduction->finding) {
        error_set(call->err, "%s", outcome);
        return STATUS_UNABLE;
    }
    puts(outcome);
    if (!reduction->finished)
        puts("It may shrink further: run this again to go on from here.");
    puts(arena_printf(call->arena, "%s/" BUNDLE_REPRO, options->folder));
    return STATUS_CLEAN;
}

/* What a reduction finds regroups the failures, so it must run on the release that had them. */
static bool choose_own_release(struct bundle_options *options, struct error *err)
{
    const char *release = options->recorded->server->version_text;
    struct trial_host *host = &options->host;
    for (size_t i = 0; i < host->installs.n_items && !g_str_equal(host->install->server->version_text, release); i++)
        host->install = host->installs.items[i];
    return g_str_equal(host->install->server->version_text, release) ||
           error_set(err, "%s is from a %s server: give that with -i", options->folder, release);
}

static bool reduce_filed(struct invocation *call, struct bundle_options *options, struct store *store,
                         struct triage *triage, uint64_t finding, uint64_t budget_ms)
{
    store_begin(store);
    bool wanted = triage_claim_reduction(triage, finding);
    if (!store_commit(store, call->err))
        return false;
    if (!wanted)
        return true;
    g_autoptr(Arena) arena = arena_new();
    g_autofree char *folder = triage_bundle_folder(triage, finding);
    if (!bundle_options_open(call, options, folder, arena) || !choose_own_release(options, call->err))
        return false;
    puts(signature_of(options->recorded->finding, arena).title);
    fflush(stdout);
    const Reduction *reduction = reduce_case(options->recorded, folder, &options->host, budget_ms, arena, call->err);
    if (!reduction)
        return false;
    printf("  %s\n", outcome_of(reduction, options->host.install, arena));
    store_begin(store);
    triage_add_reduction(triage, finding, reduction);
    return store_commit(store, call->err);
}

/* Does what the sweeps in an output folder left undone. A bundle that cannot be reduced does not hold up the others. */
static enum exit_status reduce_all(struct invocation *call, struct bundle_options *options, struct store *store,
                                   uint64_t budget_ms)
{
    const char *dir = call->arguments[0];
    g_autoptr(Triage) triage = triage_open(store, dir);
    struct finding_ids waiting = triage_unreduced(triage, call->arena);
    size_t left = 0;
    for (size_t i = 0; i < waiting.n_items; i++) {
        if (!reduce_filed(call, options, store, triage, waiting.items[i], budget_ms)) {
            fprintf(stderr, "squall: %s\n", call->err->message);
            left++;
        }
    }
    if (!report_save(dir, 0, call->err))
        return STATUS_UNABLE;
    if (left > 0) {
        error_set(call->err, "%zu of the bundles could not be reduced", left);
        return STATUS_UNABLE;
    }
    printf("No new failure waits for a reduction. See: squall report %s\n", dir);
    return STATUS_CLEAN;
}

static enum exit_status run(struct invocation *call)
{
    struct bundle_options options = {0};
    char *budget_text = NULL;
    const GOptionEntry entries[] = {
        {"budget", 0, 0, G_OPTION_ARG_FILENAME, &budget_text, "The most time to spend on a failure (60s)", "TIME"},
        {0},
    };
    uint64_t budget_ms = DEFAULT_BUDGET_MS;
    if (!bundle_options_parse(call, &options, entries) || !command_time(call, "--budget", budget_text, &budget_ms))
        return STATUS_USAGE;
    struct error no_output_folder;
    g_autoptr(Store) store = store_open(call->arguments[0], STORE_WRITE, &no_output_folder);
    return store ? reduce_all(call, &options, store, budget_ms) : reduce_one(call, &options, budget_ms);
}

const struct command reduce_command = {"BUNDLE|DIR [-i DIR] [--budget TIME]",
                                       "Shrink a failure, or all in an output folder, to a short repro.sql",
                                       COMMANDS_FAILURES, run};
