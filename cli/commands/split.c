#include "cli/results.h"

static enum exit_status run(struct invocation *call)
{
    char *pattern = NULL;
    const GOptionEntry entries[] = {
        {"match", 0, 0, G_OPTION_ARG_FILENAME, &pattern,
         "Findings whose evidence matches become a failure of their own", "REGEX"},
        {0},
    };
    struct results results = {0};
    if (!results_parse(call, &results, entries, 1, 1))
        return STATUS_USAGE;
    return results_edit(call, &results, TRIAGE_VERB__SPLIT_FAILURE, pattern);
}

const struct command split_command = {"DIR ID [--match REGEX]", "Undo a merge, or split findings off a failure",
                                      COMMANDS_FAILURES, run};
