/* The checks that keep a model (ledger, isolation) or read the whole database (structure, replicas, plaintext), as the
 * executor and the trial see them. They report through the recorder. */
#pragma once

#include "agent/db/db.h"
#include "proto/case.pb-c.h"

struct cluster;
struct node;
struct recorder;

/* One for a trial or a replay. Any thread may use it. */
struct watch *watch_new(struct cluster *cluster, struct recorder *recorder);
void watch_free(struct watch *watch);

/* One for each connection that runs operations, the one for an epoch's own scripts included. Close it as soon as the
 * connection is lost or closed, and open another for the next connection. */
struct watch_session *watch_open(struct watch *watch, struct node *node, const char *worker);
void watch_close(struct watch_session *session);

/* Before a statement with `watched` is sent, on every attempt. False means that it must be skipped, because what it
 * names is not there; the rest of the action goes on. It may query the server, on a connection of its own. */
bool watch_admit(struct watch_session *session, const Operation *operation);
/* After every statement that has `watched`, a `control` or a session `toggle`, whatever its result, which comes from
 * `db_query`. `operation->started` is set. After an error in a transaction that has watched statements, the caller
 * sends nothing more of it but a rollback. */
void watch_observe(struct watch_session *session, const Operation *operation, const struct db_result *result);
/* After a rollback that was not planned. */
void watch_rolled_back(struct watch_session *session);

/* What may cost a primary its newest commits. */
enum upset {
    UPSET_CRASH,    /* it, or one of its processes, was killed or died, or it was stopped in immediate mode */
    UPSET_FAILOVER, /* a replica that may lag takes its place. A synchronous or caught-up one is no upset */
    UPSET_RESTORE,  /* its data was put back to an earlier point */
};

/* To be called before the node, or its successor, takes connections again; also for a replica's crash. */
void watch_upset(struct watch *watch, struct node *node, enum upset upset);

/* These give a finding's `excuse`, which lives as long as the watch, or NULL. */

/* Whether `name` may have been `value` so far, on `node` or in any session. */
const char *watch_setting_excuse(struct watch *watch, struct node *node, const char *name, const char *value);
/* Why the primary may have lost acknowledged commits so far. */
const char *watch_loss_excuse(struct watch *watch);
/* Why a replica may differ from its source, or its applier may stop. */
const char *watch_divergence_excuse(struct watch *watch);

/* "ledger", "isolation", "structure", "replicas" and "plaintext". Ends with NULL. */
extern const char *const watch_check_names[];

/* Runs the named check, or "all", on every running node that it applies to, while no worker runs. "replicas" waits for
 * catch-up itself, and leaves out nodes that are stopped, paused or cut off. A node that goes away gives no verdict. */
void watch_check(struct watch *watch, const char *name);
/* Adds the verdicts given so far to `stats->checks`. */
void watch_count_verdicts(struct watch *watch, Stats *stats, struct arena *arena);
