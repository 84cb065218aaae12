/* What makes two findings the same failure. It is computed from a finding's raw evidence alone:
 *
 *   crash           the assertion, panic or sanitizer report in `message`, else `code` (the signal); and the top
 *                   three meaningful `frames`
 *   internal-error  `code`, the source function in `frames`, and `message` with names and numbers masked
 *   wrong-result    `check`; once `narrowed` or `reduced`, also the names of the `culprits` and the `features`
 *   variable        `check`, the names of the `culprits` and the masked `message`
 *   any other       `check`, `code` and the masked `message`
 *
 * Masking replaces quoted text, paths, and words that hold a digit. So put what varies in quotes, or in `evidence`. */
#pragma once

#include <stdbool.h>

#include "common/arena.h"
#include "proto/record.pb-c.h"

enum { FAILURE_ID_SIZE = 9 };

/* The code of a `server-log` finding whose line tells of damaged data. */
#define CODE_DAMAGE "damage"

struct signature {
    const char *text;         /* one line, which starts with the kind */
    const char *title;        /* such as "SIGSEGV in ExecMergeMatched" */
    char id[FAILURE_ID_SIZE]; /* the failure's id: a hash of `text`, in hex */
    bool weak;                /* a crash whose place has no name, so it may stand for several bugs */
    bool coarse;              /* a wrong result that is not reduced yet: the same */
};

struct signature signature_of(const Finding *finding, struct arena *arena);
/* `message` on one short line, with "_" for each name and number. */
const char *signature_mask(const char *message, struct arena *arena);
/* A part of `whole` that a user split off. */
struct signature signature_split(const struct signature *whole, const char *pattern, struct arena *arena);

/* Whether a replay that gave `seen` shows the failure of `wanted`. What reduction changes is left out of it. */
bool signature_same_failure(const Finding *wanted, const Finding *seen);

/* Whether it is a wrong result whose features and culprits are those that it needs. */
bool finding_is_cause(const Finding *finding);
/* Whether its features say next to nothing: it reads one table or view. The cause then lies in the definitions or in
 * the stored data. */
bool finding_is_plain(const Finding *finding);
/* Whether it has no feature beyond `features`, which ends with NULL. */
bool finding_has_only(const Finding *finding, const char *const *features);
/* Whether the statement at fault uses the feature, and whether the setting is among the culprits. */
bool finding_has_feature(const Finding *finding, const char *feature);
bool finding_has_culprit(const Finding *finding, const char *name);
