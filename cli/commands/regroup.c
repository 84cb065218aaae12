#include "cli/results.h"

static enum exit_status run(struct invocation *call)
{
    struct results results = {0};
    if (!results_parse(call, &results, NULL, 0, 0))
        return STATUS_USAGE;
    return results_edit(call, &results, TRIAGE_VERB__REGROUP, NULL);
}

const struct command regroup_command = {"DIR", "Compute every finding's signature again", COMMANDS_FAILURES, run};
