#include <stdio.h>

#include "agent/reduce/reduce.h"
#include "cli/bundle_options.h"
#include "common/signature.h"

enum { DEFAULT_TIMES = 3, MOST_TIMES = 1000 };

enum answer { NO_ANSWER, CLEAN, SHOWS };

struct probe {
    const struct install *install;
    enum answer answer;
};

static int compare_versions(const void *a, const void *b, void *data G_GNUC_UNUSED)
{
    uint32_t left = ((const struct probe *)a)->install->server->version;
    uint32_t right = ((const struct probe *)b)->install->server->version;
    return (left > right) - (left < right);
}

static const char *label(const struct probe *probe, struct arena *arena)
{
    return arena_printf(arena, "%s (%s)", probe->install->name, probe->install->server->version_text);
}

static void try_install(struct probe *probe, struct bundle_options *options, unsigned times, struct arena *arena)
{
    struct error err;
    options->host.install = probe->install;
    const Replay *replay = replay_case(options->recorded, &options->host, times, true, arena, &err);
    printf("%s: ", label(probe, arena));
    if (!replay) {
        printf("no answer: %s\n", err.message);
    } else if (replay->shown) {
        probe->answer = SHOWS;
        printf("shows, on replay %u\n", replay->runs);
    } else if (replay->different == replay->runs) {
        printf("no answer: a different failure showed: %s\n", signature_of(replay->others[0], arena).title);
    } else if (*replay->refusal) {
        printf("no answer: %s\n", replay->refusal);
    } else {
        probe->answer = CLEAN;
        printf("clean in %u replay%s\n", replay->runs, replay->runs == 1 ? "" : "s");
    }
    fflush(stdout);
}

/* A fix may reach several release series, so a failure can begin and end more than once. */
static bool print_edges(const struct probe *probes, size_t count, struct arena *arena)
{
    const struct probe *previous = NULL;
    bool shown = false;
    for (const struct probe *probe = probes; probe < probes + count; probe++) {
        if (probe->answer == SHOWS && !previous)
            printf("The failure is already in %s.\n", label(probe, arena));
        else if (probe->answer == SHOWS && previous->answer == CLEAN)
            printf("The failure begins in %s, after %s.\n", label(probe, arena), label(previous, arena));
        else if (probe->answer == CLEAN && previous && previous->answer == SHOWS)
            printf("The failure is fixed in %s, after %s.\n", label(probe, arena), label(previous, arena));
        previous = probe->answer == NO_ANSWER ? previous : probe;
        shown |= probe->answer == SHOWS;
    }
    if (previous && previous->answer == SHOWS)
        printf("The failure is still in %s.\n", label(previous, arena));
    return shown;
}

static enum exit_status run(struct invocation *call)
{
    struct bundle_options options = {0};
    char *times_text = NULL;
    const GOptionEntry entries[] = {
        {"times", 0, 0, G_OPTION_ARG_FILENAME, &times_text, "Replays before an install counts as clean (3)", "N"},
        {"original", 0, 0, G_OPTION_ARG_NONE, &options.original, "Replay what was recorded, not its reduction", NULL},
        {0},
    };
    int64_t times = DEFAULT_TIMES;
    if (!bundle_options_parse(call, &options, entries) ||
        !command_number(call, "--times", times_text, 1, MOST_TIMES, &times) ||
        !bundle_options_open(call, &options, call->arguments[0], call->arena))
        return STATUS_USAGE;
    const struct installs *installs = &options.host.installs;
    struct probe *probes = ARENA_ARRAY(call->arena, struct probe, installs->n_items);
    size_t count = 0;
    for (size_t i = 0; i < installs->n_items; i++)
        if (!bundle_names_install(options.recorded, installs->items[i]))
            probes[count++].install = installs->items[i];
    if (count < 2) {
        error_set(call->err, "bisect needs at least two installs: give each with -i");
        return STATUS_USAGE;
    }
    g_qsort_with_data(probes, (int)count, sizeof *probes, compare_versions, NULL);

    puts(signature_of(options.recorded->finding, call->arena).title);
    for (size_t i = 0; i < count; i++)
        try_install(&probes[i], &options, (unsigned)times, call->arena);
    if (print_edges(probes, count, call->arena))
        return STATUS_CLEAN;
    error_set(call->err, "the failure showed on none of these installs");
    return STATUS_UNABLE;
}

const struct command bisect_command = {"BUNDLE -i DIR -i DIR...", "Say in which builds a failure begins and ends",
                                       COMMANDS_FAILURES, run};
