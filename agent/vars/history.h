/* The settings of one node over a trial, by the trial's sequence numbers: startup values, and server-wide changes.
 * Session values are their connection's business. Any thread may call any function. */
#pragma once

#include "agent/vars/pool.h"
#include "proto/record.pb-c.h"

struct db;
struct history;

struct history *history_new(const char *node);
void history_free(struct history *history);

/* The node starts with `config`, of which `roll` is the rolled part. GLOBAL changes end here; RELOAD ones live on. */
void history_boot(struct history *history, uint32_t run, struct settings roll, struct settings config, uint64_t now);
/* postgresql.auto.conf was emptied while the node was down, as it is by a clone, a rewind or a restore. */
void history_reset_auto_conf(struct history *history);

enum change_result { CHANGE_MADE, CHANGE_REFUSED, CHANGE_UNKNOWN };

/* Call these around a GLOBAL or RELOAD toggle, and around any other server-wide change. A change is REFUSED if its
 * first statement failed, and UNKNOWN if a later one did or an answer was lost. */
size_t history_begin(struct history *history, const Toggle *toggle, uint64_t now);
void history_end(struct history *history, size_t change, enum change_result result, uint64_t now);

/* The newest change by which `name` may have been `value` at some time from `from` to `until`, or NULL. Values are
 * compared by meaning: 0 is off. A server's own default is not in the history. */
SettingChange *history_may_have_held(struct history *history, const char *name, const char *value, uint64_t from,
                                     uint64_t until, struct arena *arena);
/* For a finding: the last roll, the changes still in force, and the newest of the others. */
NodeSettings *history_snapshot(struct history *history, struct arena *arena);

struct setting_findings {
    Finding **items;
    size_t n_items;
};

/* Reads the node's settings back, and gives a `variable` finding for each that has none of the values that it may
 * have. Call it after each boot, and whenever workers meet: a reload counts as pending until this has seen it. Gives
 * nothing if the server does not answer. */
struct setting_findings history_check(struct history *history, const struct pool *pool, struct db *db, uint64_t now,
                                      struct arena *arena);
