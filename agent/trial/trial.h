/* Runs a trial in the calling process, which is not root and has a keeper to clean up after it. */
#pragma once

#include "agent/node/host.h"
#include "proto/case.pb-c.h"

/* Each sends its records to the host's sink, the outcome last. */
Verdict trial_run(const TrialSpec *spec, const struct trial_host *host);
Verdict trial_replay(const Case *recorded, const struct trial_host *host);

/* Refuses nodes and steps that no install could run: an unknown node, a loop of replicas, a step with two verbs.
 * `*culprit` is then the NodeSpec, WorkerGroup or Step at fault, or NULL. `culprit` may be NULL. */
bool trial_validate(const Scenario *scenario, const void **culprit, struct error *err);
/* Whether the nodes that name no install of their own can be of this build, and why not. */
bool trial_supported(const Scenario *scenario, const ServerInfo *server, struct error *err);
/* Whether the host has the installs, tools and programs that the scenario needs; includes `trial_supported`. */
bool trial_runnable(const Scenario *scenario, const struct trial_host *host, struct error *err);
/* How many run indices a trial may take: one for each node, re-roll and restore. */
uint32_t trial_run_count(const Scenario *scenario);
