/* An epoch's shared tables, and what each worker owns. This is the state of `tables_module`. */
#pragma once

#include "agent/workload/schema/table.h"

enum object_kind {
    OBJECT_TABLE,
    OBJECT_VIEW,
    OBJECT_COLUMN,
    OBJECT_INDEX,
    OBJECT_CHECK,
    OBJECT_TRIGGER,
    OBJECT_PARTITION,
    OBJECT_KIND_COUNT
};

enum { MOST_OWNED_OBJECTS = 12, MOST_OWNED_TABLES = 3, MOST_SHARED_TABLES = 100 };

/* Something that a worker put on a table. */
struct object {
    const struct table *table; /* NULL: a free slot */
    enum object_kind kind;
    char name[NAME_SIZE];
    const struct column_type *type; /* a column's */
    bool generated;
    char index[NAME_SIZE]; /* the one index that a column has or had */
};

/* A private table or view. */
struct owned_table {
    struct table *table; /* NULL: a free slot */
    struct arena *arena;
    char **objects; /* all that were ever put on it, which go when it goes */
    size_t n_objects;
};

struct owner {
    struct object objects[MOST_OWNED_OBJECTS];
    struct owned_table tables[MOST_OWNED_TABLES];
    uint32_t named[OBJECT_KIND_COUNT];
    uint32_t serial;        /* for names that last one action */
    uint32_t columns_added; /* to shared tables */
};

struct schema {
    struct table **tables; /* views come last */
    size_t n_tables;
    size_t n_teams, team_tables; /* each team has so many tables, one team after another */
    struct owner *owners;        /* by worker */
    size_t n_owners;
};

/* A number within the scenario's `bounds`, or if it gives none, from `least` to `most`. */
uint32_t plan_draw_within(struct plan *plan, const Bounds *bounds, uint32_t least, uint32_t most);

struct owner *plan_owner(const struct plan *plan);
/* Writes a name that the epoch has not seen, such as w3_c12. */
void owner_new_name(struct plan *plan, enum object_kind kind, char name[NAME_SIZE]);

struct table_filter {
    double most_rows; /* 0 is any */
    bool written;     /* it is to be written: no view, and not one that stays empty */
    bool stored;      /* no view */
    bool shared;
    bool logged;
    const struct table *except;
};

/* A table that the worker can reach and that passes `filter`. If none is small enough, the smallest that passes the
 * rest. NULL if there is none. */
const struct table *schema_pick(struct plan *plan, struct table_filter filter);
/* A table for DDL or maintenance, which seldom wait for a big one. */
const struct table *schema_pick_small(struct plan *plan);

bool shape_validate(const Shape *shape, struct error *err);
void *schema_begin(struct plan *plan);
void schema_create(struct plan *plan);
void schema_load(struct plan *plan);
void schema_verify(struct plan *plan);
void schema_teardown(struct plan *plan);
void schema_end(void *state);
