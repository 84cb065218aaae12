/* Groups findings into failures, and keeps them and the trials' results in the store's database. Every call runs in
 * the caller's transaction, on the coordinator's thread. Messages may come straight from an agent. */
#pragma once

#include <sqlite3.h>

#include "common/error.h"
#include "proto/reduce.pb-c.h"
#include "proto/report.pb-c.h"
#include "proto/rules.pb-c.h"

/* The SQL that makes triage's tables in a new store. */
const char *triage_schema(void);

/* `dir` is the output folder. Close it before `db`. */
struct triage *triage_open(sqlite3 *db, const char *dir);
void triage_close(struct triage *triage);

/* Once, when a sweep is accepted. `rules` may be NULL. A rule that is not valid is an error. */
bool triage_add_sweep(struct triage *triage, uint64_t sweep, const Rules *rules, struct error *err);
/* Once for each trial, when it ends, with any verdict. */
bool triage_add_result(struct triage *triage, const TrialResult *result, struct error *err);

struct filed_finding {
    uint64_t id;
    char failure[13];
    char title[160];
    bool is_new;       /* neither known nor expected, so it fails the run */
    bool is_first;     /* of its failure in this sweep */
    bool wants_bundle; /* the finding names a bundle, and it is worth fetching */
};

/* Once for each finding, from any attempt. */
bool triage_add_finding(struct triage *triage, const TrialPlace *place, const Finding *finding,
                        struct filed_finding *filed, struct error *err);

/* Where a finding's bundle is to be unpacked: DIR/bundles/<finding>. The caller frees it. Triage keeps each failure's
 * best bundle in DIR/failures/<failure id>, as hard links. */
char *triage_bundle_folder(const struct triage *triage, uint64_t finding);
/* The bundle is in its folder. `left_behind` says where the agent keeps cores and data, or is "". */
bool triage_add_bundle(struct triage *triage, uint64_t finding, const char *left_behind, struct error *err);

/* Queue every bundle, and ask just before its first lease: an earlier reduction may have explained it by then. */
bool triage_claim_reduction(struct triage *triage, uint64_t finding);
/* What the reduction made is in the bundle's folder. */
bool triage_add_reduction(struct triage *triage, uint64_t finding, const Reduction *reduction, struct error *err);

/* The same for a replay on the baseline, which comes after the reduction, if there is one. */
bool triage_claim_baseline(struct triage *triage, uint64_t finding);
bool triage_add_baseline(struct triage *triage, uint64_t finding, const char *install, const Replay *replay,
                         struct error *err);

/* Failures by state. Reductions and baselines can lower `fresh`, so read it last for an exit status. */
struct failure_counts {
    uint64_t fresh, known, expected;
};
struct failure_counts triage_count(struct triage *triage, uint64_t sweep);

/* Does what a user asked, and appends to `answer` what changed. */
bool triage_edit(struct triage *triage, const TriageRequest *request, GString *answer, struct error *err);
/* Forgets a sweep's findings and results, and deletes their bundles. */
bool triage_prune(struct triage *triage, uint64_t sweep, struct error *err);
