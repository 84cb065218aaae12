/* The typed grammar of expressions and queries. What it draws has one right answer: no order, tie, rounding or
 * collation can change it. Its cost is bounded as if every join were a nested loop. */
#pragma once

#include "agent/workload/query/topic.h"
#include "agent/workload/schema/schema.h"

enum effort { EFFORT_LIGHT = 1, EFFORT_CHECK = 3 };

/* Something that an expression can name. */
struct value {
    enum type type;
    bool small;
    const char *source; /* the alias of its table; NULL in a table's own definition */
    const char *name;
    const struct column *column; /* if it is a table's column */
    const struct table *table;
    struct sql *expression; /* instead of a name: a group's key or an aggregate */
    unsigned appeal;        /* how much more often than a column it is picked: what is computed should be used */
    uint32_t part;          /* an output's id, for what must shrink along with it */
};

struct scope {
    struct value *values;
    size_t n_values;
    const struct scope *outer;
    uint32_t id;
    double loops;    /* how often an expression in it may be evaluated */
    bool subqueries; /* its expressions may have them */
};

struct common_table {
    const char *name;
    struct value *values;
    size_t n_values;
    double rows;
};

/* The state of one statement. */
struct query {
    struct plan *plan;
    enum effort effort;
    double budget;              /* rows that its innermost loop may visit */
    unsigned tables_left;       /* for joins and subqueries */
    struct table_filter filter; /* of the tables that it may read */
    const struct topic *topic;  /* NULL for the general one */
    const struct table *last_table;
    unsigned nesting; /* of the SELECT that is being drawn */
    struct common_table common[2];
    size_t n_common;
    bool parameters;  /* REWRITE_PARAMETERS takes out the literals that bound its columns */
    uint64_t taste;   /* tilts the weights of the grammar's rules, for this statement */
    unsigned outputs; /* how many were named */
    bool windowless;
    bool unfenced; /* REWRITE_FENCE leaves its tables as they are */
    bool by_keys;  /* see KNOB_BY_KEYS. No rewrite may hide its indexes */
    bool defining; /* it is part of a table's definition */
    bool without_subquery_conditions;
    bool rolls_up; /* the SELECT that is being drawn has ROLLUP */
    bool hinted;   /* REWRITE_HINTS changes it */
};

struct from {
    struct sql *sql;
    double rows;
    bool joined;
};

struct select_request {
    const enum type *types; /* of its columns; NULL for any */
    size_t n_types;
    bool plain;     /* no grouping, window, DISTINCT, LIMIT, set operation or WITH; it has a filter */
    bool one_row;   /* at most */
    bool unlimited; /* no LIMIT, and no window at any depth */
    bool lateral;
    bool semijoin;             /* under EXISTS, where any equality can be hashed */
    bool outermost;            /* may have WITH, and ORDER BY without LIMIT */
    const struct select *like; /* an earlier arm of the same set operation */
    bool grouped;              /* with HAVING as its filter, if it can */
};

struct select {
    struct sql *sql;
    struct value *outputs; /* with no source; named like o3 */
    size_t n_outputs;
    double rows;
    bool ordered; /* in a total order */
    /* Of a plain or grouped one, which is "SELECT `items` FROM `source` WHERE `filter`", or HAVING. */
    struct sql *items, *source, *filter;
    const char *clause;
    bool limited, compound, single, joined;
};

bool plan_has_type(const struct plan *plan, enum type type);
/* An immutable expression over the table's own columns, by their bare names. It uses no generated or identity column,
 * and a foreign key only if `with_foreign`. Anything but a bare name or literal is in parentheses or is a call. */
struct sql *row_expression(struct plan *plan, const struct table *table, enum type type, bool with_foreign);
/* A view over the shared tables. Lives in `plan->arena`. */
struct table *view_draw(struct plan *plan, const char *name);

struct query query_new(struct plan *plan, enum effort effort);
struct query query_on(struct plan *plan, enum effort effort, const struct topic *topic);
/* An alias that the action has not used, such as a3. */
const char *query_alias(struct query *query);
/* It is evaluated as often as `outer`, or once; and it may have subqueries. */
struct scope scope_new(struct query *query, const struct scope *outer);
/* Adds the table's columns as `alias`.name. The caller multiplies `scope->loops` by the rows that it expects. */
void scope_add_table(struct query *query, struct scope *scope, const struct table *table, const char *alias);

/* `depth` is how many operators may nest: 0 gives a name or a literal. A TYPE_INT result can be any bigint unless it is
 * `small`, so `value_fitted` it before storing it. */
struct sql *expression_draw(struct query *query, const struct scope *scope, enum type type, unsigned depth);
struct sql *predicate_draw(struct query *query, const struct scope *scope, unsigned depth);
/* A condition between the scope's values from `first_right` on and those before; mostly an equality. */
struct sql *join_condition_draw(struct query *query, const struct scope *scope, size_t first_right);
/* What follows FROM: up to `most_items` joined tables, subqueries and lists, with no comma. Adds their values to
 * `scope`, and their rows to its loops. They do not refer to what `scope` held before. */
struct from from_draw(struct query *query, struct scope *scope, unsigned most_items);
struct select select_draw(struct query *query, const struct scope *outer, struct select_request request);
/* A list of the outputs' names, each of which goes when the reducer cuts its output. */
struct sql *select_output_names(struct plan *plan, const struct select *select);
