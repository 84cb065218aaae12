/* Settings, and how each destination wants them written. A value is plain text until it is written.
 * A flag of MySQL's optimizer_switch is a setting of its own, such as optimizer_switch.mrr = off. The value
 * DEFAULT, in capitals, is SQL's keyword. */
#pragma once

#include <stdbool.h>

#include "common/arena.h"
#include "proto/variables.pb-c.h"

struct settings {
    Setting **items;
    size_t n_items;
};

/* The list in a message's field: `SETTINGS_OF(node, config)`. */
#define SETTINGS_OF(owner, field) ((struct settings){(owner)->field, (owner)->n_##field})

/* Copies neither text. */
Setting *setting_new(struct arena *arena, const char *name, const char *value);
/* Names are the same whatever their letter case, and with `-` for `_`. */
bool setting_names_equal(const char *a, const char *b);
int setting_names_compare(const char *a, const char *b);
/* The same name, or a variable and one of its flags. */
bool setting_names_overlap(const char *a, const char *b);
/* The last value of `name`, or NULL. */
const char *settings_get(struct settings settings, const char *name);
/* Whether `settings` gives one of `any` its value. */
bool settings_share_any(struct settings settings, struct settings any);
/* `base` with `over` laid over it: each name once. */
struct settings settings_merge(struct settings base, struct settings over, struct arena *arena);
/* The same for settings as a user typed them, whose values may be in SQL quotes. */
struct settings settings_merge_typed(struct settings base, struct settings typed, struct arena *arena);

/* A line of postgresql.conf or of an option file, with no newline. */
const char *setting_config_line(Flavor flavor, const Setting *setting, struct arena *arena);
/* What to put before the line of a setting that the probe did not find, so that a server that lacks it still starts. */
const char *setting_optional_prefix(Flavor flavor, const Setting *setting);
/* A few variables, such as MySQL's foreign_key_checks, are no options: their line is a comment, and this statement sets
 * them after each start. NULL for all others. */
const char *setting_boot_sql(Flavor flavor, const Setting *setting, struct arena *arena);
/* The statement that sets it for the session. */
const char *setting_session_sql(Flavor flavor, const Setting *setting, struct arena *arena);

struct scoped_sql {
    const char *set;
    const char *undo;
};

/* One statement each, for a setting that lasts part of a transaction. Undo several in reverse order. MySQL goes back to
 * the session's value at once; PostgreSQL goes to the server's, and to the session's when the transaction ends. */
struct scoped_sql setting_scoped_sql(Flavor flavor, const Setting *setting, struct arena *arena);

/* One-line statements, to send in order and outside a transaction. */
struct toggle_sql {
    const char *statements[2];
    size_t count;
};

/* The mechanism is one that the flavor has, and not STARTUP. */
struct toggle_sql toggle_sql(Flavor flavor, const Toggle *toggle, struct arena *arena);
/* The mechanism that changes a running server for all its sessions: RELOAD or GLOBAL. */
Mechanism server_wide_mechanism(Flavor flavor);
