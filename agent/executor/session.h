/* A worker's connection to the node that has its place, across restarts and failovers. Every statement goes through
 * here, to be logged, counted and shown to the monitor. A session belongs to one thread at a time. */
#pragma once

#include "agent/check/errors.h"
#include "agent/executor/execution.h"
#include "agent/executor/transcript.h"

/* What a session is waiting for an answer to. */
struct flight {
    const Operation *operation; /* NULL for a statement that belongs to none */
    const char *sql;            /* NULL while nothing is in flight */
    uint64_t sequence;
    int64_t since;
};

/* The last statement whose answer was lost. */
struct loss {
    const struct node *node;
    uint32_t disturbances; /* of the node, at that time */
    uint64_t session_id;
    Finding *details; /* its sequence number, text and features; NULL if there was none */
    struct arena *arena;
};

struct session {
    struct execution *execution;
    char *name;
    char *place;         /* a node's name, as `cluster_node` takes it */
    bool housekeeping;   /* it makes and checks the epochs, and is left out of the stats */
    struct arena *arena; /* for one operation */
    struct watch_session *watch;
    uint32_t disturbances; /* of the node, when the connection was made */
    int64_t refused_since; /* when a running node began to turn it away */
    GString *text;

    pthread_mutex_t lock; /* other threads read what is below under it, and the owner changes it under it */
    struct node *node;
    struct db *db; /* NULL while there is no connection */
    struct flight flight;
    struct loss loss;
    struct connection_log *log;
    struct tally *tally;
};

/* The execution owns the session. */
struct session *session_new(struct execution *execution, const char *name, const char *place);
void session_free(struct session *session);

/* Tries once, and restores the session's settings. False also if the node does not run. */
bool session_connect(struct session *session);
void session_disconnect(struct session *session);
bool session_connected(const struct session *session);
/* Makes sure that no transaction is open, if need be by disconnecting. */
void session_leave_transaction(struct session *session);

/* Statements for one round trip. */
struct batch {
    const Operation *operation; /* may be NULL */
    struct lines lines;
    size_t chief;            /* the line that the others serve */
    struct db_reader reader; /* is shown the chief's rows */
    bool keep_rows;          /* instead */
    bool retry;              /* counts in the stats, as planned lines do */
    uint64_t sequence;       /* for the first line; 0 takes the next */
};

struct sent {
    const struct db_result *answer; /* lives until the session's next statement or connection */
    const char *result;             /* "ok", an error code or "unknown"; never freed */
    const struct error_rule *rule;  /* NULL if every line succeeded */
    size_t failed;                  /* the line that did not, and the first that took no effect */
    size_t blamed;                  /* the line that the error is put down to */
    uint64_t matched;               /* by the chief */
};

/* After a lost answer, `session_connected` is false. */
struct sent session_send(struct session *session, const struct batch *batch);
/* One statement that is no part of the plan. */
struct sent session_send_sql(struct session *session, const char *sql);

/* Whom an error is put down to. */
struct blame {
    const Operation *operation;
    const Statement *statement;
    struct settings settings; /* in force for this statement alone */
    bool proven_valid;        /* it has just run with another plan */
};

/* Reports the error if it is a finding, a fault of the host or an invalid statement. */
void session_judge_error(struct session *session, const struct blame *blame, const struct sent *sent);
void session_count_verdict(struct session *session, const char *check);

/* Any thread may call these. */
void session_report(struct session *session, Stats *stats, struct arena *arena);
void session_flush_log(struct session *session);
/* Gives `finding` the flight's sequence number, text and features. The caller holds the lock, or owns the session. */
void flight_describe(const struct flight *flight, Finding *finding, struct arena *arena);
