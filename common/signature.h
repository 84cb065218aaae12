/* What makes two findings the same failure. It is computed from a finding's raw evidence alone:
 *
 *   crash           `code` (the signal) or the assertion in `message`, and the top three meaningful `frames`
 *   internal-error  `code`, the source function in `frames`, and `message` with names and numbers masked
 *   wrong-result    `check`; once `reduced`, also the names of the `culprits` and the `features`
 *   hang            `check` and the top meaningful frame's caller chain, else the masked `message`
 *   any other       `check`, `code` and the masked `message`
 *
 * Masking replaces quoted text, paths, and words that hold a digit. So put what varies in quotes, or in `evidence`. */
#pragma once

#include <stdbool.h>

#include "common/arena.h"
#include "proto/record.pb-c.h"

struct signature {
    const char *text;  /* one line, which starts with the kind */
    const char *title; /* such as "SIGSEGV in ExecMergeMatched" */
    char id[13];       /* the failure's id: a hash of `text`, in hex */
    bool weak;         /* a crash with no named frame or assertion, so it may stand for several bugs */
};

struct signature signature_of(const Finding *finding, struct arena *arena);

/* Whether a replay that gave `seen` shows the failure of `wanted`. What reduction changes is left out of it. */
bool signature_same_failure(const Finding *wanted, const Finding *seen);
