#include <stdio.h>

#include "agent/workload/features.h"
#include "cli/command.h"

static enum exit_status run(struct invocation *call)
{
    if (!command_parse(call, NULL, 0, 0))
        return STATUS_USAGE;
    printf("%-20s %6s  %s\n", "FEATURE", "EPOCHS", "MEANING");
    for (size_t i = FEATURE_NONE + 1; i < FEATURE_COUNT; i++)
        printf("%-20s %5u%%  %s\n", feature_infos[i].name, feature_infos[i].percent, feature_infos[i].meaning);
    return STATUS_CLEAN;
}

const struct command features_command = {"", "List the generator's features, for --focus and --without",
                                         COMMANDS_TESTING, run};
