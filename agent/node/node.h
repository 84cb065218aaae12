/* One server of a trial, as workers and checks see it. Any thread may call these. */
#pragma once

#include "agent/node/install.h"
#include "proto/record.pb-c.h"

struct db;
struct db_address;
struct history;
struct node;
struct pool;

enum node_state {
    NODE_STOPPED,
    NODE_STARTING, /* also while it recovers from a step that killed one of its processes */
    NODE_RUNNING,
    NODE_PAUSED,   /* by a step: its connections stay open, and get no answers */
    NODE_STOPPING, /* a step is stopping or killing it */
    NODE_CRASHED,  /* by itself. The trial has halted, and will report it */
};

enum node_role { NODE_PRIMARY, NODE_REPLICA, NODE_SUBSCRIBER };

const char *node_name(const struct node *node);
const ServerInfo *node_server(const struct node *node);
/* Of the database `squall`, as a superuser. It stays the same across restarts. */
const struct db_address *node_address(const struct node *node);
const char *node_data_folder(const struct node *node);
/* Empty with --var-fuzz off. */
const struct pool *node_pool(const struct node *node);
const Probe *node_probe(const struct node *node);
struct history *node_history(const struct node *node);

/* A promotion changes these. */
enum node_role node_role(const struct node *node);
struct node *node_source(const struct node *node); /* NULL if it replicates none */
bool node_synchronous(const struct node *node);    /* its source's commits wait for it */

enum node_state node_state(const struct node *node);
/* Goes up just before a step stops, kills, pauses, cuts off, promotes or resumes the node. So an answer that was
 * lost or late while this number stayed the same, and the node was RUNNING, is not Squall's doing. */
uint32_t node_disturbances(const struct node *node);
/* After a connection was lost for no known reason: waits a moment for the log to say whether the node crashed. */
bool node_await_crash(struct node *node);

/* A connection for housekeeping, which no global toggle makes read-only or times out. The caller closes it. */
struct db *node_connect(struct node *node, struct error *err);
/* Undoes the global toggles that refuse writes, for now. */
bool node_make_writable(struct node *node, struct db *db, struct error *err);
/* The last lines of its log. */
char *node_log_tail(struct node *node, struct arena *arena);
/* Where a running server is now. `backend` is one PostgreSQL process, or 0 for every process or thread. Returns the
 * text, and sets the finding's frames to those of `backend`, or of a thread that runs a statement. */
char *node_stacks(struct node *node, int backend, Finding *finding, struct arena *arena);
