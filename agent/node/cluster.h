/* A trial's nodes. A function that fails has halted the trial, with a finding or an error, unless it takes `err`. */
#pragma once

#include "agent/node/host.h"
#include "agent/node/node.h"
#include "proto/case.pb-c.h"

struct recorder;

/* Makes the templates and probes that are missing, and starts nothing else. `replayed` gives the rolls in place of the
 * seed, and may be NULL. The arguments outlive the cluster. */
struct cluster *cluster_new(const TrialSpec *spec, const Case *replayed, const struct trial_host *host,
                            struct recorder *recorder, struct error *err);
/* Rolls and starts every node, links the replicas, and runs the set-up SQL. */
bool cluster_boot(struct cluster *cluster);
/* Reports what has crashed, and stops the rest: cleanly unless the trial has halted. */
void cluster_shut_down(struct cluster *cluster);
void cluster_free(struct cluster *cluster);

/* In the scenario's order. */
size_t cluster_size(const struct cluster *cluster);
struct node *cluster_node_at(const struct cluster *cluster, size_t index);
/* The node that has the place called `name` now, or NULL. "primary" and "" follow a promotion, and the promoted
 * node's name passes to the former primary once that has rejoined. Any thread may call this. */
struct node *cluster_node(const struct cluster *cluster, const char *name);
/* The oldest server among the nodes. */
const ServerInfo *cluster_server(const struct cluster *cluster);
/* Whether a node is a logical subscriber. */
bool cluster_published(const struct cluster *cluster);
/* A time limit, scaled. */
double cluster_seconds(const struct cluster *cluster, double seconds);
/* Every roll so far, in the order of its run index. */
void cluster_add_rolls(struct cluster *cluster, Case *to, struct arena *arena);

/* Whether `replica` and all the nodes above it run, with no link cut. */
bool cluster_linked(const struct cluster *cluster, const struct node *replica);
/* Waits until a linked `replica` has applied all that the primary has committed. An applier that has stopped or
 * stalled is a `replication` finding. */
bool cluster_catch_up(struct cluster *cluster, struct node *replica);
/* Call these with no worker running, whenever the schema has been made on the primary and the subscribers, and
 * before it is torn down. They do nothing without a subscriber. */
bool cluster_schema_made(struct cluster *cluster);
bool cluster_schema_ending(struct cluster *cluster);
