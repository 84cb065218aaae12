/* A worker's ledger table, as the generator plans it. The server's may differ after a failure, and the check then
 * skips what names a missing column. So a column's name says what it can hold, whatever its type is by now. */
#pragma once

#include "agent/workload/watched/watched.h"

enum holds {
    HOLDS_NUMBER,   /* never NULL */
    HOLDS_NULLABLE, /* a number */
    HOLDS_SHORT,    /* at most SHORT_REPEATS */
    HOLDS_WIDE,     /* enough to be stored out of line */
    HOLDS_COUNT
};

enum { MOST_LEDGER_COLUMNS = 10, MOST_LEDGER_INDEXES = 3, SHORT_REPEATS = 25, LARGEST_NUMBER = 900000 };

struct ledger_column {
    char name[16];
    enum holds holds;
    const char *type;
    uint32_t fallback; /* its default; 0 is NULL */
    uint32_t index;    /* the number of its index, or 0 */
};

/* Copied by value, to go back to after a rollback. */
struct ledger_layout {
    struct ledger_column columns[MOST_LEDGER_COLUMNS];
    size_t n_columns;
};

struct ledger_table {
    char name[24]; /* empty if the worker has none */
    int32_t span;  /* its keys lie below this */
    unsigned n_partitions;
    uint32_t names; /* how many were handed out */
    struct ledger_layout layout;
};

/* One ALTER TABLE in the making. */
struct alteration {
    const char *clauses;
    Watched *watched;
    bool copies; /* only a copy of the table can do it */
};

/* A flavor's DDL. */
struct ledger_ddl {
    const char *const *types[HOLDS_COUNT]; /* each ends with NULL */
    const char *(*primary_key)(struct plan *plan);
    const char *(*table_options)(struct plan *plan);
    /* What follows the definition of a column that is added or moved. */
    const char *(*position)(struct plan *plan, const struct ledger_column *neighbour);
    const char *(*retype)(struct plan *plan, const struct ledger_column *column, const char *position);
    const char *(*algorithm)(struct plan *plan, const struct alteration *alteration);
    /* Called after a wide column was made. May be NULL. */
    void (*widen)(struct plan *plan, const struct ledger_table *table, const struct ledger_column *column);
    Operation *(*create_index)(struct plan *plan, const struct ledger_table *table, const struct ledger_column *column);
    Operation *(*drop_index)(struct plan *plan, const struct ledger_table *table, const struct ledger_column *column);
    /* Leaves the contents alone. */
    void (*maintain)(struct plan *plan, const struct ledger_table *table);
    bool transactional;
    bool renames_among_clauses;
};

extern const struct ledger_ddl postgres_ledger_ddl, mysql_ledger_ddl;

const struct ledger_ddl *ledger_ddl_of(const struct plan *plan);
const char *ledger_definition(struct plan *plan, const struct ledger_column *column);
Cell *add_cell(struct plan *plan, Effect *effect, const char *column);
/* Marks a statement that keeps the contents. It needs `column`, unless that is NULL. */
Operation *ledger_keeps(struct plan *plan, Operation *operation, const struct ledger_table *table,
                        const struct ledger_column *column);

void ledger_create(struct plan *plan, struct ledger_table *table);
void ledger_alter(struct plan *plan, struct ledger_table *table);
/* Adds and drops many columns, many times over, towards the server's limits. */
void ledger_alter_often(struct plan *plan, struct ledger_table *table);
void ledger_toggle_index(struct plan *plan, struct ledger_table *table);

/* Fills most of an empty table. */
void ledger_fill(struct plan *plan, const struct ledger_table *table);
/* Changes a few rows, or with `bulk` many. */
void ledger_write(struct plan *plan, const struct ledger_table *table, bool bulk);
/* Fills every gap, and then deletes rows evenly from all pages. */
void ledger_thin_out(struct plan *plan, const struct ledger_table *table);
void ledger_truncate(struct plan *plan, const struct ledger_table *table);
void ledger_read(struct plan *plan, const struct ledger_table *table, bool whole);
