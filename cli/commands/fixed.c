#include "cli/results.h"

static enum exit_status run(struct invocation *call)
{
    gboolean undo = false;
    const GOptionEntry entries[] = {{"undo", 0, 0, G_OPTION_ARG_NONE, &undo, "Take the mark off", NULL}, {0}};
    struct results results = {0};
    if (!results_parse(call, &results, entries, 1, SIZE_MAX))
        return STATUS_USAGE;
    return results_edit(call, &results, undo ? TRIAGE_VERB__MARK_OPEN : TRIAGE_VERB__MARK_FIXED, NULL);
}

const struct command fixed_command = {"DIR ID... [--undo]", "Mark failures fixed, to be flagged if they come back",
                                      COMMANDS_FAILURES, run};
