/* How one flavor writes and reports its variables. */
#pragma once

#include "agent/db/db.h"
#include "agent/vars/setting.h"

enum { VARS_QUERY_LIMIT_MS = 60 * 1000 };

enum value_scope { SERVER_VALUES, SESSION_VALUES };

struct vars_dialect {
    Mechanism server_wide;
    const char *const *no_options; /* what a config file cannot hold; ends with NULL */
    const char *(*config_line)(const Setting *setting, struct arena *arena);
    const char *(*optional_prefix)(const char *name);
    const char *(*session_sql)(const Setting *setting, struct arena *arena);
    struct toggle_sql (*server_wide_sql)(const Setting *setting, struct arena *arena);
    struct scoped_sql (*scoped_sql)(const Setting *setting, struct arena *arena);
    /* Adds each variable with its value and its unit, in one cheap query. */
    bool (*list)(struct db *db, enum value_scope scope, Probe *probe, struct arena *arena, struct error *err);
    /* Adds the mechanisms, ranges and words that `list` left out. May be NULL. */
    bool (*examine)(struct db *db, const ServerInfo *server, Probe *probe, struct arena *arena, struct error *err);
    /* Whether `name` may be brought by something that a node loads, given what the scenario sets. */
    bool (*may_load)(const char *name, struct settings fixed, bool has_setup);
    /* A statement that loads the owner of `name` into the session. May be NULL. */
    const char *(*load_sql)(const char *name, struct arena *arena);
};

extern const struct vars_dialect postgres_vars, mysql_vars;

const struct vars_dialect *vars_dialect(Flavor flavor);

/* What the running server has now, as far as `list` tells. NULL if it does not answer. */
Probe *probe_live(struct db *db, enum value_scope scope, struct arena *arena, struct error *err);
/* Appends a variable, and copies both texts. */
ProbedVariable *probe_add(Probe *probe, const char *name, const char *value, struct arena *arena);
/* Appends the words of a list with commas. */
void probe_add_words(ProbedVariable *variable, const char *list, struct arena *arena);
/* Does nothing unless both are numbers, and differ. */
void probe_set_bounds(ProbedVariable *variable, const char *min, const char *max);
