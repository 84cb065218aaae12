/* The hang check. A slow query and a lock wait end when they are cancelled; a hang does not. What its process does
 * meanwhile tells a hang from a busy host, which the clock alone cannot. */
#pragma once

#include "agent/executor/phrases.h"
#include "proto/record.pb-c.h"

struct node;
struct recorder;

struct process_sample {
    char state; /* as in /proc; 0 if the process is gone */
    double cpu_s;
};

struct process_sample process_sample(int pid);

/* A statement that outlives its cancel. Times are in seconds, divided by the time scale. */
struct stall {
    double began, cpu_at_start;
    double active, cpu_when_active; /* when its process last got on */
};

struct stall stall_begin(double now, struct process_sample sample);
/* Why it is a hang by now, or NULL. A commit that waits for a replica is idle for good reason. */
const char *stall_judge(struct stall *stall, double now, struct process_sample sample, bool waits_for_replica);

/* Adds the node's activity, locks, stacks and log, in bounded time whatever state it is in. `backend` is the process of
 * the session that hangs, or 0. */
void hang_add_evidence(Finding *finding, struct node *node, int backend, struct arena *arena);
/* Reports the hang and halts the trial, unless it has halted meanwhile: then a crash or another hang is the cause. */
void hang_report(struct recorder *recorder, const Finding *finding);
