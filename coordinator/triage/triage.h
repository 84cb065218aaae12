/* Groups findings into failures, and keeps them and the trials' results in the store. Every call runs in the caller's
 * transaction, which a fault of the storage makes fail. Messages may come straight from an agent. */
#pragma once

#include "common/error.h"
#include "common/signature.h"
#include "proto/reduce.pb-c.h"
#include "proto/report.pb-c.h"
#include "proto/rules.pb-c.h"

struct store;
typedef struct triage Triage; /* for g_autoptr(Triage) */

/* The SQL that makes triage's tables in a new store. */
const char *triage_schema(void);

/* `dir` is the output folder. Open it again after a rollback. */
struct triage *triage_open(struct store *store, const char *dir);
void triage_close(struct triage *triage);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Triage, triage_close)

/* Once, when a sweep is accepted. `rules` may be NULL. A rule that is not valid is refused. */
bool triage_add_sweep(struct triage *triage, uint64_t sweep, const Rules *rules, struct error *err);
/* Once for each trial, when it ends, with any verdict. */
void triage_add_result(struct triage *triage, const TrialResult *result);

struct filed_finding {
    uint64_t id;
    char failure[FAILURE_ID_SIZE];
    char title[512];
    bool is_new;       /* neither known nor expected, so it fails the run */
    bool is_first;     /* of its failure in this sweep */
    bool wants_bundle; /* the finding names a bundle, and it is worth fetching */
};

/* Once for each finding, from any attempt. */
struct filed_finding triage_add_finding(struct triage *triage, const TrialPlace *place, const Finding *finding);

/* Where a finding's bundle is to be unpacked: DIR/bundles/<finding>. The caller frees it. Triage keeps a copy of each
 * failure's best bundle in DIR/failures/<failure id>. */
char *triage_bundle_folder(const struct triage *triage, uint64_t finding);
/* The bundle is in its folder. `left_behind` says where the agent keeps cores and data, or is "". */
void triage_add_bundle(struct triage *triage, uint64_t finding, const char *left_behind);
/* The folder of the failure whose id starts with `id`. The caller frees it. */
char *triage_failure_folder(struct triage *triage, const char *id, struct error *err);

struct finding_ids {
    uint64_t *items;
    size_t n_items;
};

/* The findings whose bundles are here and have no reduction, the most telling first. */
struct finding_ids triage_unreduced(struct triage *triage, struct arena *arena);
/* Queue every bundle, and ask just before its first lease: an earlier reduction may have explained it by then. */
bool triage_claim_reduction(struct triage *triage, uint64_t finding);
/* Whether it got far enough for its settings and features to be those that matter. It may be NULL. */
bool reduction_tells(const Reduction *reduction);
/* What the reduction made is in the bundle's folder. */
void triage_add_reduction(struct triage *triage, uint64_t finding, const Reduction *reduction);

/* The same for a replay on the baseline, which comes after the reduction, if there is one. */
bool triage_claim_baseline(struct triage *triage, uint64_t finding);
void triage_add_baseline(struct triage *triage, uint64_t finding, const char *install, const Replay *replay);

/* Reductions and baselines can lower it, so read it last for an exit status. */
uint64_t triage_new_failures(struct triage *triage, uint64_t sweep);

/* Does what a user asked, or refuses and changes nothing. Appends to `answer` what changed. */
bool triage_edit(struct triage *triage, const TriageRequest *request, GString *answer, struct error *err);
/* Forgets a sweep's findings and results, and deletes their bundles. */
void triage_prune(struct triage *triage, uint64_t sweep);
