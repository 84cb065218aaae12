#include "cli/remote.h"

static enum exit_status run(struct invocation *call)
{
    struct remote_options link = {0};
    char *sweep_text = NULL;
    const GOptionEntry entries[] = {
        REMOTE_ENTRIES(&link), {"sweep", 0, 0, G_OPTION_ARG_FILENAME, &sweep_text, "The same as SWEEP", "N"}, {0}};
    int64_t sweep = 0;
    if (!command_parse(call, entries, 0, 1))
        return STATUS_USAGE;
    sweep_text = sweep_text ? sweep_text : call->arguments[0];
    if (!command_require(call, "a sweep's number", sweep_text) ||
        !command_number(call, "the sweep", sweep_text, 1, INT64_MAX, &sweep))
        return STATUS_USAGE;
    g_autoptr(Remote) remote = remote_open(call, &link);
    Request request = REQUEST__INIT;
    request.cancel = (uint64_t)sweep;
    return remote && remote_ask(remote, &request, call->err) ? STATUS_CLEAN : remote_failure(remote);
}

const struct command cancel_command = {
    .synopsis = "SWEEP --connect URL --key FILE",
    .summary = "Stop a sweep, and keep what it has found",
    .group = COMMANDS_FLEET,
    .run = run,
};
