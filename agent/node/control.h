/* What steps do to a cluster. Each is a no-op where it does not apply, such as stopping a stopped node, so that any
 * part of a case can be replayed. A function that fails has halted the trial. */
#pragma once

#include "agent/check/watch.h"
#include "agent/node/cluster.h"

#define RESTORED_NODE "restored"

/* How the cluster reaches what runs on it. Any may be NULL. */
struct cluster_hooks {
    struct watch *watch;
    /* Adds what that session of the node was doing. */
    void (*explain_crash)(void *data, const struct node *node, uint64_t session, Finding *crash, struct arena *arena);
    void *data;
};

void cluster_set_hooks(struct cluster *cluster, struct cluster_hooks hooks);
/* Reports all that the logs have shown so far, and any crash. No worker runs. */
void cluster_report(struct cluster *cluster);
/* Kills what still runs. */
void cluster_kill(struct cluster *cluster);
/* Ends other sessions, empties the primary's database, and runs the scenario's set-up SQL again. False, with no halt,
 * if the primary has set-up SQL of its own, which takes a new boot. */
bool cluster_reset(struct cluster *cluster);
/* After a failed trial, with every node stopped: copies traces, cores and their binaries to `folder`, and the nodes'
 * data too if `with_data`. */
void cluster_keep(struct cluster *cluster, const char *folder, bool with_data);

bool control_start(struct node *node, bool interrupted);
bool control_stop(struct node *node, StopStep__Mode mode);
bool control_kill(struct node *node, int signal, const char *process);
bool control_pause(struct node *node, uint64_t duration_ms);
bool control_cut(struct node *replica);
bool control_mend(struct node *replica);
bool control_promote(struct node *replica);
/* The primary stands for the node that last lost that place. */
bool control_rejoin(struct node *node);
bool control_reroll(struct node *node);
bool control_set(struct node *node, Setting *const *settings, size_t n_settings);
bool control_reset_auto_conf(struct node *node);
bool control_backup(struct node *node, const BackupStep *step);
bool control_mark(struct cluster *cluster, const char *name);
bool control_restore(struct cluster *cluster, const RestoreStep *step);

/* From now on `control_await_log` looks only at newer lines. */
void control_forget_log(struct node *node);
/* Whether a line matched in time. A line matches one wait only. */
bool control_await_log(struct node *node, const GRegex *pattern, double timeout_s);
/* Runs a declared program beside the node. False, with `err`, if it could not be run to its end; `*output` is
 * then NULL if it never started. */
bool control_exec(struct node *node, const ExecStep *step, int *status, char **output, struct arena *arena,
                  struct error *err);
/* Replaces {data_dir} and the like. */
const char *node_expand(const struct node *node, const char *text, struct arena *arena);
/* Sleeps, unless the trial halts first. */
bool cluster_sleep(struct cluster *cluster, uint64_t duration_ms);
