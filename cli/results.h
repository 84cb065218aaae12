/* Commands about results, which are in a folder (the first argument) or on a coordinator (--connect). */
#pragma once

#include "cli/remote.h"

struct results {
    struct remote_options remote;
    const char *dir; /* NULL with --connect */
};

/* As `command_parse`, and takes the folder off the front of the arguments. `min` and `max` count those that follow. */
bool results_parse(struct invocation *call, struct results *results, const GOptionEntry *entries, size_t min,
                   size_t max);
/* Prints a report. A comparison that has a new failure gives STATUS_FOUND. */
enum exit_status results_report(struct invocation *call, const struct results *results, ReportRequest *request);
/* Applies `verb` to the failures that the arguments name, and prints what changed. `pattern` may be NULL. */
enum exit_status results_edit(struct invocation *call, const struct results *results, TriageVerb verb, char *pattern);
