/* A flavor's SQL: its types, functions and syntax, and the statements that have no counterpart in the other. */
#pragma once

#include "agent/workload/sql.h"

struct column;
struct index;
struct table;

/* What a server must be or have. */
struct gate {
    uint32_t since;         /* a PostgreSQL or MySQL version */
    bool not_mariadb;       /* MariaDB has all the rest */
    const char *capability; /* see `ServerInfo` */
};

bool gate_open(const struct gate *gate, const ServerInfo *server);

/* A type as a column declares it. */
struct column_type {
    const char *name;
    enum type type;
    enum feature feature;
    uint32_t weight;
    const char *fitting;      /* brings any value of `type` into its range; NULL if all fit */
    const char *const *edges; /* literals; ends with NULL */
    /* Turns it into the plain form of `type`, where equal values are identical and arithmetic is signed. */
    const char *reading;
    bool narrow; /* an integer of under 32 bits */
    bool large;  /* too long for an ordinary index */
    struct gate gate;
};

struct type_syntax {
    const char *name;         /* to cast to */
    const char *literal;      /* of a value's plain text */
    const char *from_integer; /* what a literal drawn for the number ~0 would be, or near it, in the row ~1 */
    const char *comparable;   /* makes any two of its values comparable; NULL if they must not be compared */
    const char *null;         /* its NULL, where a cast will not do */
};

enum { MOST_ARGUMENTS = 3 };

/* Operators and functions are deterministic, and defined for all their arguments. */
struct function {
    enum type result; /* TYPE_NONE: that of the argument, which may have any type */
    const char *format;
    enum type arguments[MOST_ARGUMENTS];
    enum {
        SMALL_ARGUMENTS = 1, /* its integer arguments must be small */
        SMALL_RESULT = 2,
        COLUMN_ARGUMENT = 4, /* an aggregate that sorts or counts a column */
        NO_WINDOW = 8,       /* an aggregate that takes no OVER */
        TIES_MATTER = 16,    /* a window function whose answer depends on the order of equal rows */
        FRAMED = 32,         /* a window function that takes a frame */
        NO_ARGUMENT = 64,
        COUNT_ARGUMENT = 128,     /* a positive number, the same in every row */
        QUERIES_ONLY = 256,       /* no table's definition may hold it */
        TELLS_EQUALS_APART = 512, /* so it takes only a stored value, never one that stands for a group */
    } flags;
    struct gate gate;
    enum feature feature;
};

struct functions {
    const struct function *items;
    size_t count;
};

#define FUNCTIONS(array)                                                                                               \
    {                                                                                                                  \
        array, G_N_ELEMENTS(array)                                                                                     \
    }
#define WORDS(...) ((const char *const[]){__VA_ARGS__, NULL})

/* One of a list that ends with NULL. */
const char *pick_word(struct rng *rng, const char *const *words);

/* A format is NULL where the server has no such syntax. */
struct dialect {
    bool lacks[FEATURE_COUNT];
    const struct column_type *column_types; /* the first is the plain integer */
    size_t n_column_types;
    struct type_syntax types[TYPE_COUNT];
    const char *wider[TYPE_COUNT]; /* casts to a type that the other arms of a set operation must then take */
    struct functions scalars;
    struct functions aggregates;    /* ~1 is the place for FILTER and OVER; the first counts rows */
    struct functions windows;       /* ~1 is the place for OVER */
    struct functions set_functions; /* in FROM, as ~1, with the column n */
    struct functions select_set_functions;
    struct functions index_conditions; /* on a column, in the forms that special indexes serve */

    const char *late_value;    /* the same value, which the planner may only estimate */
    const char *small_integer; /* makes any integer small */
    const char *same;          /* equality that takes NULL for a value */
    const char *fence;         /* around a SELECT */
    const char *filter;        /* an aggregate's clause */
    const char *const *nulls_order;
    const char *const *frame_units;
    const char *const *frame_exclusions;
    const char *const *groupings; /* around GROUP BY's keys */
    const char *grouping_function;
    const char *const *set_operators;
    const char *const *cte_kinds;
    const char *const *row_locks;
    const char *const *explains;        /* before a query */
    const char *const *whole_row_tests; /* conditions on a subquery's alias */
    const char *const *whole_samples;   /* after a table's alias: they take every row */
    const char *const *method_hints;    /* after SELECT: how to read or join the table ~0 */
    const char *const *join_words;      /* for an inner join */
    const char *ordered_join;           /* one that reads its left side first */
    const char *values_list;            /* rows, alias; its columns are n and m */
    const char *values_row, *values_joiner;
    const char *parameter;              /* with a number, for PREPARE */
    const char *const *generic_plans;   /* the name and value of a setting that plans without the arguments */
    const char *unknown_prepared_error; /* after a PREPARE that failed */
    bool groups_by_expressions;
    bool refuses_loose_grouping;    /* a column that is neither grouped nor aggregated is an error */
    bool correlates_derived_tables; /* a subquery in FROM may refer to an outer query */
    bool sorts_rollups;
    bool names_joined_columns; /* USING (...) AS */
    bool limits_with_ties;
    bool keeps_first_rows;        /* DISTINCT ON */
    bool limits_in_subqueries;    /* IN (SELECT ... LIMIT) */
    bool garbles_view_subqueries; /* it may store IN or EXISTS in a view in a form that it cannot parse again */

    bool frames_any_window; /* ranking functions take a frame, no order, and a subquery for a count */
    bool booleans_are_integers;

    const char *insert_ignoring; /* table and columns, rows */
    const char *upsert;          /* the insert, key, assignments, condition */
    const char *proposed;        /* a column of the row that an upsert proposed */
    const char *replace;         /* table and columns, rows */
    const char *assigned;        /* table, column */
    const char *update_join;     /* table, assignments, from, condition */
    const char *delete_join;     /* table, from, condition */
    bool reads_target;           /* a write's subqueries may read the table that it writes */
    bool writes_from_snapshot;   /* in a repeatable-read transaction, a write sees what a read sees */
    bool assigns_rows;           /* SET (a, b) = (SELECT ...) */
    bool returns_from_update;
    bool returns_old_and_new;
    bool writable_ctes;
    bool merges_by_source;

    const char *identity;
    const char *const *generated_kinds; /* the first is the stored one */
    const char *descending_key;
    const char *drop_check;
    const char *drop_temporary;
    const char *rename_table;
    const char *cascade;
    bool indexes_virtual_columns;
    bool keys_generated_columns;
    bool sets_default_on_delete;
    bool generates_from_foreign_keys;
    bool refuses_generated_text; /* a generated column may not compare or fold constant text */
    bool commits_ddl;            /* DDL ends the open transaction */

    Operation *(*begin_at)(struct plan *plan, const char *isolation);
    /* Runs `body` in a transaction, prepares that as `id`, and ends it. */
    void (*two_phase)(struct plan *plan, const char *id, bool commit, void (*body)(struct plan *plan));
    /* Statements that prepare `query`, whose parameters are `arguments`, and that execute it. */
    struct sql *(*prepare)(struct plan *plan, struct sql *name, struct sql *query, const struct sql *arguments,
                           struct sql **execute);
    bool (*cursor)(struct plan *plan);
    /* A relation with the column n, from `first` on. */
    struct sql *(*series)(struct plan *plan, uint32_t first, uint32_t count);

    /* Once per epoch, before the tables. */
    void (*prelude)(struct plan *plan);
    /* Chooses how `table` is partitioned. Its columns and primary key are drawn. */
    void (*draw_partitions)(struct plan *plan, struct table *table);
    /* Appends what makes the table and its partitions, given its columns and constraints. */
    void (*create_table)(struct plan *plan, const struct table *table, struct sql *elements);
    /* Each of these returns what it appended. */
    Operation *(*create_index)(struct plan *plan, const struct table *table, const struct index *index, bool online);
    Operation *(*drop_index)(struct plan *plan, const struct table *table, const char *name);
    Operation *(*create_trigger)(struct plan *plan, const struct table *table, const char *name);
    Operation *(*drop_trigger)(struct plan *plan, const struct table *table, const char *name);
    Operation *(*add_partition)(struct plan *plan, const struct table *table, const char *name, uint32_t key);
    Operation *(*drop_partition)(struct plan *plan, const struct table *table, const char *name);
    /* Clauses of ALTER TABLE. */
    struct sql *(*column_position)(struct plan *plan, const struct table *table);
    struct sql *(*change_column)(struct plan *plan, const struct table *table, const char *name,
                                 const struct column_type *type);
    struct sql *(*keep_shape)(struct plan *plan, const struct table *table);
    Operation *(*alter_table)(struct plan *plan, const struct table *table, struct sql *clauses, bool copies);

    /* Maintenance that keeps a table's shape. Each returns false if it does not apply. */
    bool (*analyze)(struct plan *plan, const struct table *table);
    bool (*vacuum)(struct plan *plan, const struct table *table);
    bool (*reindex)(struct plan *plan, const struct table *table);
    bool (*rebuild)(struct plan *plan, const struct table *table);
    bool (*repartition)(struct plan *plan, const struct table *table);
    bool (*checkpoint)(struct plan *plan, const struct table *table);
};

struct dialect dialect_for(const ServerInfo *server);
struct dialect postgres_dialect(const ServerInfo *server);
struct dialect mysql_dialect(const ServerInfo *server);
