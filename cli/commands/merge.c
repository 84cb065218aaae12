#include "cli/results.h"

static enum exit_status run(struct invocation *call)
{
    struct results results = {0};
    if (!results_parse(call, &results, NULL, 2, SIZE_MAX))
        return STATUS_USAGE;
    return results_edit(call, &results, TRIAGE_VERB__MERGE_FAILURES, NULL);
}

const struct command merge_command = {"DIR ID ID...", "Make several failures one, under the first id",
                                      COMMANDS_FAILURES, run};
