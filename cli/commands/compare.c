#include "cli/results.h"
#include "common/words.h"

static enum exit_status run(struct invocation *call)
{
    char *format = "text";
    const GOptionEntry entries[] = {{"format", 0, 0, G_OPTION_ARG_FILENAME, &format, "text or json", "FORMAT"}, {0}};
    struct results results = {0};
    int64_t sweeps[2] = {0};
    if (!results_parse(call, &results, entries, 0, G_N_ELEMENTS(sweeps)))
        return STATUS_USAGE;
    for (size_t i = 0; i < call->n_arguments; i++)
        if (!command_number(call, "sweep", call->arguments[i], 1, INT64_MAX, &sweeps[i]))
            return STATUS_USAGE;
    if (!words_equal(format, "text") && !words_equal(format, "json")) {
        error_set(call->err, "unknown --format \"%s\"; use text or json", format);
        return STATUS_USAGE;
    }
    ReportRequest request = REPORT_REQUEST__INIT;
    request.compare = true;
    request.against = (uint64_t)sweeps[0];
    request.sweep = (uint64_t)sweeps[1];
    request.format = words_equal(format, "json") ? REPORT_FORMAT__JSON : REPORT_FORMAT__TEXT;
    return results_report(call, &results, &request);
}

const struct command compare_command = {"DIR [OLDER_SWEEP [NEWER_SWEEP]]",
                                        "Say which failures are new, gone and still there", COMMANDS_FAILURES, run};
