/* What a trial tells its host, and whether it can go on. Any thread may call these. */
#pragma once

#include "agent/node/host.h"

struct history;

struct recorder *recorder_new(const struct trial_host *host);
void recorder_free(struct recorder *recorder);

/* The next of the trial's sequence numbers, from 1. */
uint64_t recorder_sequence(struct recorder *recorder);

/* An event, from names and values in turn. A field whose value is NULL is left out; a NULL name ends the list. */
void recorder_event(struct recorder *recorder, const char *kind, ...) G_GNUC_NULL_TERMINATED;
/* Stats, a roll or the outcome. */
void recorder_send(struct recorder *recorder, const Record *record);

/* Sends a copy of `finding` with every node's settings and a bundle, and a FINDING event. Past a few of one signature
 * it only counts. One with no excuse fails the trial. The caller holds no lock that the bundler takes. */
void recorder_finding(struct recorder *recorder, const Finding *finding);
/* An empty finding, and evidence for it. The texts are copied. */
Finding *finding_new(struct arena *arena, FindingKind kind, const char *check, const char *node, const char *format,
                     ...) G_GNUC_PRINTF(5, 6);
void finding_add(struct arena *arena, Finding *finding, const char *name, const char *value);

/* Findings carry this node's history from now on. */
void recorder_add_history(struct recorder *recorder, struct history *history);
/* `bundle` writes a finding's bundle, and sets its `bundle`. It is called one at a time. With no bundler,
 * findings have no cap either. */
void recorder_set_bundler(struct recorder *recorder, void (*bundle)(Finding *finding, struct arena *arena, void *data),
                          void *data);

/* The trial cannot go on, as after a crash or a hang. Whoever halts it also reports why. */
void recorder_halt(struct recorder *recorder);
/* Reports a finding and halts. If the trial had halted already, the finding is only a consequence, and is dropped.
 * Returns false. */
bool recorder_fatal(struct recorder *recorder, const Finding *finding);
/* The same for a fault of the host's or Squall's: the verdict is `error`, and later findings are dropped. */
bool recorder_error(struct recorder *recorder, const char *format, ...) G_GNUC_PRINTF(2, 3);
/* Too little ran for a `pass`. */
void recorder_inconclusive(struct recorder *recorder, const char *format, ...) G_GNUC_PRINTF(2, 3);
bool recorder_halted(struct recorder *recorder);
/* Becomes readable at the halt and stays so, for poll(). */
int recorder_halt_fd(const struct recorder *recorder);

/* The verdict so far, and its reason, which lives as long as the recorder. */
Verdict recorder_verdict(struct recorder *recorder, const char **reason);
/* Whether a finding of this kind has failed the trial. */
bool recorder_failed_with(struct recorder *recorder, FindingKind kind);
/* The reason given to `recorder_error`, or NULL. */
const char *recorder_fault(struct recorder *recorder);
