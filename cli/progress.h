/* A sweep's progress on standard error: one line that renews itself on a terminal, and plain lines elsewhere. */
#pragma once

#include "cli/command.h"
#include "proto/fleet.pb-c.h"

/* Starts as {0}. */
struct progress {
    bool drawn; /* the terminal's last line is ours */
    int64_t printed_us;
    uint64_t printed_ended, printed_failures;
    guint note_hash;
};

void progress_show(struct progress *progress, const SweepStatus *sweep);
/* Makes way for other output. */
void progress_clear(struct progress *progress);

/* Such as "12/20 trials: 11 pass, 1 fail; 1 new failure; 2 running; 4100 statements/s; ETA 40s". */
void progress_describe(GString *out, const SweepStatus *sweep);
/* For a sweep that has ended. At STATUS_UNABLE, `err` says why. */
enum exit_status progress_exit_status(const SweepStatus *sweep, struct error *err);
