/* Reports on an output folder. Each reads one snapshot through a connection of its own, so any thread or process may
 * make one while a coordinator writes. */
#pragma once

#include <stdio.h>

#include "common/error.h"
#include "proto/report.pb-c.h"

/* What a report found, for an exit status. */
struct report_gist {
    uint64_t new_failures;
};

/* Nothing is written if the request is refused. `gist` may be NULL. */
bool report_write(const char *dir, const ReportRequest *request, FILE *out, struct report_gist *gist,
                  struct error *err);
/* Leaves report.json, report.html and junit.xml for `sweep` in `dir`. */
bool report_save(const char *dir, uint64_t sweep, struct error *err);
