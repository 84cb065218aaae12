/* Runs a trial in the calling process, which is not root and has a keeper to clean up after it. */
#pragma once

#include "agent/node/host.h"
#include "proto/case.pb-c.h"

/* Sends its records to the host's sink, the outcome last. */
Verdict trial_run(const TrialSpec *spec, const struct trial_host *host);

/* A replay, in stages so that one boot can serve many. Its findings have no bundles and no cap. The arguments outlive
 * it. This boots the case's nodes with its rolls, less what the build lacks, and runs the scenario's set-up SQL. A node
 * that cannot start is a finding, after which nothing plays; NULL is for a fault of the host's. */
struct trial *trial_open(const Case *recorded, const struct trial_host *host, struct error *err);
/* Runs the case's operations, on the connections and models that the last play left. Every finding has reached the sink
 * when it returns. False is for a fault of the host's. */
bool trial_play(struct trial *trial, Case *recorded, struct error *err);
/* Drops connections and models, empties the primary's database and runs the set-up SQL again. False if it takes a
 * new boot, as after a crash. */
bool trial_reset(struct trial *trial);
/* Stops the nodes cleanly, so that what shows only at shutdown reaches the sink. */
void trial_shut_down(struct trial *trial);
/* Kills what still runs. */
void trial_close(struct trial *trial);

/* Refuses nodes and steps that no install could run: an unknown node, a loop of replicas, a step with two verbs. */
bool trial_validate(const Scenario *scenario, struct error *err);
/* The part of that which a case from a bundle or a lease must pass too: no node or file lies outside its folder. */
bool trial_validate_paths(const Scenario *scenario, struct error *err);
/* Refuses a name that cannot be a folder's. `what` is "node" or "backup". */
bool trial_validate_name(const char *what, const char *name, struct error *err);
/* Whether the nodes that name no install of their own can be of this build, and why not. */
bool trial_supported(const Scenario *scenario, const ServerInfo *server, struct error *err);
/* Whether the host has the installs, tools and programs that the scenario needs; includes `trial_supported`. */
bool trial_runnable(const Scenario *scenario, const struct trial_host *host, struct error *err);
/* How many run indices a trial may take: one for each node, re-roll and restore. */
uint32_t trial_run_count(const Scenario *scenario);
