/* The thread that watches over every session: it cancels what is slow or blocked, reports what hangs, frees the
 * workers at a halt, and streams the stats. */
#pragma once

#include "agent/executor/execution.h"

struct monitor *monitor_start(struct execution *execution);
void monitor_stop(struct monitor *monitor);

/* Connections for looking at other sessions, one for each node, made when first needed. They belong to one thread. */
struct lookouts {
    struct execution *execution;
    GHashTable *by_node;
};

struct lookouts lookouts_new(struct execution *execution);
void lookouts_clear(struct lookouts *lookouts);
/* NULL if the node does not answer. */
struct db *lookout_on(struct lookouts *lookouts, struct node *node);
enum session_wait lookout_wait_of(struct lookouts *lookouts, struct node *node, uint64_t session_id);
