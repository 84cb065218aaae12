#include "cli/command.h"
#include "coordinator/grants.h"

static enum exit_status run(struct invocation *call)
{
    char *dir = NULL;
    const GOptionEntry entries[] = {{"dir", 0, 0, G_OPTION_ARG_FILENAME, &dir, "The coordinator's folder", "DIR"}, {0}};
    bool revoked = command_parse(call, entries, 1, 1) && command_require(call, "--dir", dir) &&
                   grants_revoke(dir, call->arguments[0], call->err);
    return revoked ? STATUS_CLEAN : STATUS_USAGE;
}

const struct command revoke_command = {
    .synopsis = "--dir DIR NAME",
    .summary = "Take a key back, also from a link that is open",
    .group = COMMANDS_FLEET,
    .run = run,
};
