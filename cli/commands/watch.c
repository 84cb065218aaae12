#include <inttypes.h>

#include "cli/sweeping.h"

enum { RATES_MS = 5000 };

/* As an event line, so that whatever reads the events can read these. */
static void print_rates(const Status *now, Status *before)
{
    if (now->uptime_ms >= before->uptime_ms && now->uptime_ms - before->uptime_ms < RATES_MS)
        return;
    if (before->uptime_ms && now->uptime_ms > before->uptime_ms) {
        double seconds = (double)(now->uptime_ms - before->uptime_ms) / 1000;
        uint64_t running = 0;
        for (size_t i = 0; i < now->n_sweeps; i++)
            running += now->sweeps[i]->running;
        printf("RATES running=%" PRIu64 " statements_per_s=%.0f events_per_s=%.0f trials_per_min=%.1f\n", running,
               (double)(now->statements - before->statements) / seconds,
               (double)(now->events - before->events) / seconds, (double)(now->trials - before->trials) * 60 / seconds);
        fflush(stdout);
    }
    *before = *now;
}

static enum exit_status watch_fleet(struct follower *follower, struct error *err)
{
    for (Status before = STATUS__INIT; !ferror(stdout);) {
        const Status *status = follower_next(follower, err);
        if (status)
            print_rates(status, &before);
        else if (!follower_can_retry(follower, err))
            return remote_failure(follower->remote);
    }
    return STATUS_CLEAN;
}

static enum exit_status run(struct invocation *call)
{
    struct remote_options link = {0};
    char *sweep_text = NULL;
    const GOptionEntry entries[] = {
        REMOTE_ENTRIES(&link),
        {"sweep", 0, 0, G_OPTION_ARG_FILENAME, &sweep_text, "This sweep alone, to its end; exit as `run` does", "N"},
        {0},
    };
    int64_t sweep = 0;
    if (!command_parse(call, entries, 0, 1) ||
        !command_number(call, "the sweep", sweep_text ? sweep_text : call->arguments[0], 1, INT64_MAX, &sweep))
        return STATUS_USAGE;
    g_autoptr(Remote) remote = remote_open(call, &link);
    if (!remote)
        return STATUS_USAGE;
    struct follower follower = {.remote = remote, .watch = WATCH_REQUEST__INIT};
    follower.watch.sweep = (uint64_t)sweep;
    follower.watch.events = true;
    return sweep ? follower_finish(&follower, call->err) : watch_fleet(&follower, call->err);
}

const struct command watch_command = {
    .synopsis = "[SWEEP] --connect URL --key FILE",
    .summary = "Print a fleet's events and rates as they come",
    .group = COMMANDS_FLEET,
    .run = run,
};
