/* What the checks behind watch.h share. */
#pragma once

#include <pthread.h>

#include "agent/check/contents.h"
#include "agent/check/watch.h"
#include "agent/node/cluster.h"
#include "agent/trial/recorder.h"

enum check { CHECK_LEDGER, CHECK_ISOLATION, CHECK_STRUCTURE, CHECK_REPLICAS, CHECK_PLAINTEXT, CHECK_COUNT };

struct watch {
    struct cluster *cluster;
    struct recorder *recorder;
    uint64_t began; /* a sequence number, after every node's first start */
    struct excuses *excuses;
    struct ledger *ledger;
    struct counters *counters;
    struct lists *lists;
    _Atomic uint64_t verdicts[CHECK_COUNT];
    _Atomic bool skipped[CHECK_COUNT];
};

/* A watched statement that succeeded. */
struct deed {
    const Watched *watched;
    const char *sql;
    uint64_t started;
    uint64_t matched;
    int64_t key;        /* of a list */
    const char *answer; /* a list as it was read */
    bool undone;        /* by a rollback to a savepoint */
    bool partial;       /* it did not do all that it should have, which was reported */
};

enum ending { COMMITTED, ROLLED_BACK, IN_DOUBT };

struct savepoint {
    const char *label;
    size_t n_deeds;
};

/* A statement outside any transaction makes one of its own. */
struct transaction {
    bool open;
    Watched__Level level;
    uint64_t started;
    uint32_t disturbances; /* its node's, when it began */
    struct deed *deeds;
    size_t n_deeds;
    struct savepoint *savepoints;
    size_t n_savepoints;
    struct snapshot_read *reads;
    size_t n_reads;
};

struct watch_session {
    struct watch *watch;
    struct node *node;
    char *worker;
    uint64_t opened; /* a sequence number, and so unique */
    bool has_window;
    int64_t window;
    struct arena *arena; /* lasts the transaction */
    struct transaction transaction;
};

/* One node during a round of checks. */
struct visit {
    struct watch *watch;
    struct node *node;
    struct db *db;
    struct arena *arena;
    bool read; /* `contents` was asked for */
    struct contents contents;
};

/* The nodes that run and have caught up. The primary comes first. */
struct round {
    struct visit *visits;
    size_t n_visits;
};

/* False if the node does not answer. */
bool visit_open(struct visit *visit, struct watch *watch, struct node *node, struct arena *arena);
void visit_close(struct visit *visit);
uint32_t visit_limit_ms(const struct visit *visit);
/* NULL if the statement failed, which is reported if it speaks of damage or a hang. */
const struct db_result *visit_query(struct visit *visit, enum check check, const char *sql);
/* The same, giving a copy of each row's first value; none after a failure. The caller frees the list. */
GPtrArray *visit_list(struct visit *visit, enum check check, const char *sql);
/* Read once a round. NULL if that failed. */
const struct contents *visit_contents(struct visit *visit);

/* Says, once a trial, that a check cannot run. */
void watch_skip(struct watch *watch, enum check check, const char *reason);
/* Adds a finding's usual evidence, where it is not NULL, and records it. */
void watch_report(struct watch *watch, struct arena *arena, Finding *finding, const char *statement,
                  const char *expected, const char *actual);
