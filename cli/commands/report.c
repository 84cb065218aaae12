#include "cli/results.h"
#include "common/words.h"

static enum exit_status run(struct invocation *call)
{
    ReportRequest request = REPORT_REQUEST__INIT;
    char *sweep = NULL, *format = "text";
    const GOptionEntry entries[] = {
        {"sweep", 0, 0, G_OPTION_ARG_FILENAME, &sweep, "Which sweep; the default is the newest", "N"},
        {"format", 0, 0, G_OPTION_ARG_FILENAME, &format, "text, json, junit, html, csv, rules or bug", "FORMAT"},
        {"failure", 0, 0, G_OPTION_ARG_FILENAME, &request.failure, "This failure alone, with all its evidence", "ID"},
        {"stats", 0, 0, G_OPTION_ARG_NONE, &request.stats, "Add tables of actions, workers and errors", NULL},
        {0},
    };
    struct results results = {0};
    int64_t number = 0;
    int chosen;
    if (!results_parse(call, &results, entries, 0, 0) ||
        !command_number(call, "--sweep", sweep, 1, INT64_MAX, &number) ||
        !enum_parse(&report_format__descriptor, "--format", format, &chosen, call->err))
        return STATUS_USAGE;
    request.sweep = (uint64_t)number;
    request.format = (ReportFormat)chosen;
    return results_report(call, &results, &request);
}

const struct command report_command = {"DIR [--sweep N] [--format FORMAT] [--failure ID]",
                                       "Print a sweep's failures and statistics", COMMANDS_FAILURES, run};
