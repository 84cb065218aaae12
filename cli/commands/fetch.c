#include <unistd.h>

#include "cli/remote.h"
#include "common/bundle.h"

static enum exit_status fetch(struct remote *remote, char *failure, const char *folder, struct invocation *call)
{
    FILE *archive = tmpfile();
    if (!archive) {
        error_errno(call->err, "cannot make a temporary file");
        return STATUS_UNABLE;
    }
    Request request = REQUEST__INIT;
    request.bundle = failure;
    enum exit_status status = STATUS_CLEAN;
    if (!remote_fetch(remote, &request, archive, call->err))
        status = remote_failure(remote);
    else if ((fflush(archive) != 0 && !error_errno(call->err, "cannot write a temporary file")) ||
             !bundle_unpack(arena_printf(call->arena, "/proc/self/fd/%d", fileno(archive)), folder, call->err))
        status = STATUS_UNABLE;
    else
        puts(folder);
    fclose(archive);
    return status;
}

static enum exit_status run(struct invocation *call)
{
    struct remote_options link = {0};
    char *out = NULL;
    const GOptionEntry entries[] = {
        REMOTE_ENTRIES(&link),
        {"out", 0, 0, G_OPTION_ARG_FILENAME, &out, "A new folder for it. Default: named FAILURE", "DIR"},
        {0},
    };
    if (!command_parse(call, entries, 1, 1) || !command_require(call, "a failure's id", call->arguments[0]))
        return STATUS_USAGE;
    const char *folder = out ? out : call->arguments[0];
    if (access(folder, F_OK) == 0) {
        error_set(call->err, "%s exists already; name a new folder with --out", folder);
        return STATUS_USAGE;
    }
    g_autoptr(Remote) remote = remote_open(call, &link);
    return remote ? fetch(remote, call->arguments[0], folder, call) : STATUS_USAGE;
}

const struct command fetch_command = {
    .synopsis = "FAILURE --connect URL --key FILE",
    .summary = "Copy a failure's bundle from a fleet",
    .group = COMMANDS_FLEET,
    .run = run,
};
