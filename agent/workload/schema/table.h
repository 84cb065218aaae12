/* The generator's model of a table. Every table has an integer `id` below its `rows`, and every write keeps to a few
 * ids, so tables stay bounded. */
#pragma once

#include "agent/workload/dialect.h"

enum { MOST_COLUMNS = 14, MOST_KEY_COLUMNS = 3, MOST_INDEXES = 9, MOST_PARTITIONS = 5, NAME_SIZE = 32 };
/* The values of the column `k`, and the ids that take most writes. */
enum { KEY_PARTS = 3, HOT_ROWS = 5 };
/* DDL and maintenance seldom touch a table above this size. */
enum { SMALL_TABLE_ROWS = 2000 };

enum role {
    ROLE_DATA,
    ROLE_ID,
    ROLE_KEY_PART, /* id modulo KEY_PARTS, until an update moves it */
    ROLE_UNIQUE,   /* the id, or NULL */
    ROLE_FOREIGN,
    ROLE_IDENTITY,
    ROLE_GENERATED,
};

struct column {
    const char *name;
    const char *object; /* names it to the reducer */
    const struct column_type *type;
    enum role role;
    uint32_t domain; /* its ordinary values are those of the numbers below this */
    unsigned null_percent;
    bool not_null;
    bool edgy;  /* may hold its type's extremes */
    bool keyed; /* in an index or a partition key */
    bool partitions;
    struct sql *default_value;
    struct sql *generation;
    const char *generated_kind;
    const struct table *parent;
    const char *foreign_actions;
};

struct key {
    const struct column *columns[MOST_KEY_COLUMNS];
    size_t n_columns;
};

struct index {
    const char *name;
    struct key key;
    bool unique;
    bool plain; /* whole columns only: it serves a foreign key or a lookup by id */
};

struct partition {
    const char *name;
    struct sql *bound;
    const char *subdivision;
};

struct table {
    const char *name;
    uint32_t rows;
    bool empty; /* and it stays so */
    struct column *columns;
    size_t n_columns;
    struct key primary; /* no columns if it has none */
    bool descending;
    struct index indexes[MOST_INDEXES];
    size_t n_indexes;

    struct key partition_key;
    const char *partitioning; /* the clause, or NULL */
    struct partition partitions[MOST_PARTITIONS];
    size_t n_partitions;
    bool takes_partitions; /* one for a value of `k` that no other has */

    bool unlogged, temporary, owned, referenced;
    struct sql *view; /* a view's query */
};

struct table_request {
    const char *name;
    uint32_t rows;
    bool owned, temporary;
    struct table *parent; /* one that it may refer to */
};

/* Lives in `plan->arena`. */
struct table *table_draw(struct plan *plan, const struct table_request *request);
const struct column_type *column_type_draw(struct plan *plan, bool with_large);
/* A data column, with no name yet. */
struct column column_draw(struct plan *plan, const struct table *table, const struct column_type *type);
/* Makes `column` a generated one, over the table's own columns. Returns false if its type cannot be. */
bool column_draw_generation(struct plan *plan, const struct table *table, struct column *column);
/* An index on the table's own columns. */
struct index index_draw(struct plan *plan, const struct table *table, const char *name);
/* A column that `accept` takes, or NULL. */
struct column *table_pick_column(struct plan *plan, const struct table *table, bool (*accept)(const struct column *));
const struct column *table_column_with(const struct table *table, enum role role);
bool column_is_writable(const struct column *column);
bool column_is_virtual(const struct plan *plan, const struct column *column);

struct sql *column_definition(struct plan *plan, const struct column *column);
struct sql *key_columns(struct plan *plan, const struct key *key);
/* A condition that every row meets, whatever it holds. */
struct sql *table_tautology(struct plan *plan, const struct table *table);
/* Appends what makes the table, with its indexes and partitions, or the view. */
void table_create(struct plan *plan, const struct table *table);
/* Appends what fills an empty table. */
void table_load(struct plan *plan, const struct table *table);
/* The table's name, for the next operation. */
struct sql *table_name(struct plan *plan, const struct table *table);
/* The parenthesized list of the columns that an INSERT gives. */
struct sql *table_insert_columns(struct plan *plan, const struct table *table);
/* Their values, for a row with this id. */
struct sql *table_row(struct plan *plan, const struct table *table, uint32_t id);
/* Their values, as functions of the integer `id`. */
struct sql *table_row_from(struct plan *plan, const struct table *table, struct sql *id);
/* VALUES or a SELECT, with a row for each of `count` ids. */
struct sql *table_rows(struct plan *plan, const struct table *table, uint32_t first, uint32_t count);
