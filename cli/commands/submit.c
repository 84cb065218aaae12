#include <inttypes.h>

#include "cli/sweep_options.h"
#include "cli/sweeping.h"

enum { PRIORITY_LIMIT = 1000 };

static enum exit_status wait_and_report(struct follower *follower, struct error *err)
{
    enum exit_status status = follower_finish(follower, err);
    if (status == STATUS_USAGE)
        return status;
    ReportRequest report = REPORT_REQUEST__INIT;
    report.sweep = follower->watch.sweep;
    report.remote = true;
    Request request = REQUEST__INIT;
    request.report = &report;
    return remote_fetch(follower->remote, &request, stdout, err) ? status : STATUS_UNABLE;
}

static enum exit_status run(struct invocation *call)
{
    struct remote_options link = {0};
    char **installs = NULL, *priority_text = NULL;
    gboolean wait = FALSE;
    const GOptionEntry entries[] = {
        REMOTE_ENTRIES(&link),
        {"install", 'i', 0, G_OPTION_ARG_FILENAME_ARRAY, &installs,
         "Run every seed on the install of this name; repeatable. Default: once, on any", "NAME"},
        {"priority", 0, 0, G_OPTION_ARG_FILENAME, &priority_text, "Higher goes first; equals share. Default: 0", "N"},
        {"wait", 0, 0, G_OPTION_ARG_NONE, &wait, "Wait for the end, print the report and exit as `run` does", NULL},
        {0},
    };
    struct sweep_options *sweep = sweep_options_new(call);
    int64_t priority = 0;
    if (!command_parse(call, entries, 0, 1) ||
        !command_number(call, "--priority", priority_text, -PRIORITY_LIMIT, PRIORITY_LIMIT, &priority))
        return STATUS_USAGE;
    SweepRequest *request = sweep_options_finish(sweep, call->arguments[0], call);
    if (!request)
        return STATUS_USAGE;
    request->priority = (int32_t)priority;
    request->installs = installs;
    request->n_installs = installs ? g_strv_length(installs) : 0;
    g_autoptr(Remote) remote = remote_open(call, &link);
    if (!remote || !sweeping_prepare(request, call))
        return STATUS_USAGE;

    struct follower follower = {.remote = remote, .watch = WATCH_REQUEST__INIT};
    if (!follower_submit(&follower, request, call->err))
        return remote_failure(remote);
    printf("sweep %" PRIu64 "\n", follower.watch.sweep);
    fflush(stdout);
    return wait ? wait_and_report(&follower, call->err) : STATUS_CLEAN;
}

const struct command submit_command = {
    .synopsis = "[SCENARIO] --connect URL --key FILE",
    .summary = "Start a sweep on a fleet",
    .group = COMMANDS_FLEET,
    .run = run,
};
