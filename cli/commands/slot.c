#include <stdlib.h>

#include "agent/slot.h"
#include "cli/command.h"

static enum exit_status run(struct invocation *call)
{
    if (!command_parse(call, NULL, 1, 1))
        return STATUS_USAGE;
    exit(slot_main(call->arguments[0], call->err));
}

const struct command slot_command = {
    .synopsis = "FOLDER",
    .summary = "Run one lease; agents start this",
    .group = COMMANDS_INTERNAL,
    .run = run,
};
