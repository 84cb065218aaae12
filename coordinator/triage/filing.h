/* Which failure a finding is filed under, and in which state. For triage's own files and for reports. */
#pragma once

#include "coordinator/store.h"
#include "coordinator/triage/triage.h"

struct triage {
    struct store *store;
    char *dir;
    GHashTable *rules; /* by sweep */
};

/* As stored. A failure's state is the lowest among its findings'. */
enum failure_state { STATE_NEW, STATE_KNOWN, STATE_EXPECTED };

struct filing {
    struct signature failure;
    enum failure_state state;
    bool echo; /* of a corruption that its trial had found before */
};

GHashTable *filing_rules_new(void);
/* Records a signature. `gist` may be NULL. */
void filing_register(struct triage *triage, const Finding *gist, const struct signature *signature);
struct filing filing_file(struct triage *triage, uint64_t finding, const TrialPlace *place, const Finding *gist,
                          struct arena *arena);
/* Files again the findings that `query` gives as (id, gist); with a `cause`, only those that it explains. */
void filing_redo(struct triage *triage, sqlite3_stmt *query, const Finding *cause);
void filing_redo_failure(struct triage *triage, const char *failure);
/* For past and future findings. Neither failure may have been merged into another. */
void filing_merge(struct triage *triage, const char *from, const char *into);

/* Makes each folder in DIR/failures hold its failure's best bundle. `changed` is a finding whose bundle has new files,
 * or 0. */
void bundles_publish(struct triage *triage, uint64_t changed);

/* The id that starts with `start`, in `arena`, or NULL. */
const char *failure_find(struct store *store, const char *start, struct arena *arena, struct error *err);
/* Where the failure's findings go, if it was merged; else itself. */
struct signature failure_load(struct store *store, const char *id, struct arena *arena);
/* The narrowed or reduced wrong result that founded the failure, or NULL. */
const Finding *failure_cause(struct store *store, const char *id, struct arena *arena);
