/* Typed syntax trees, and their printing as statements with parts. */
#pragma once

#include "agent/workload/module.h"

enum type {
    TYPE_NONE,
    TYPE_BOOL,
    TYPE_INT,
    TYPE_NUMERIC,
    TYPE_FLOAT,
    TYPE_TEXT,
    TYPE_BINARY,
    TYPE_DATE,
    TYPE_TIMESTAMP,
    TYPE_TIME,
    TYPE_JSON,
    TYPE_ARRAY,
    TYPE_COUNT
};

/* Other ways to print a tree, which keep its meaning. They can be combined. */
enum rewrite {
    REWRITE_NONE = 0,
    REWRITE_FENCE = 1,      /* the optimizer cannot see into tables and subqueries */
    REWRITE_OPAQUE = 2,     /* nor into conditions */
    REWRITE_HINTS = 4,      /* indexes and methods are forced or ignored */
    REWRITE_PARAMETERS = 8, /* literals are parameters */
};

/* A node may stand in several places, and then shrinks in all of them at once. */
struct sql {
    const char *format; /* ~0 to ~9 stand for the children; a node with no children is plain text */
    const char *joiner; /* instead of a format: a list */
    struct sql **children;
    size_t n_children;

    enum rewrite rewrite;
    const char *rewritten; /* the format under that rewrite */

    enum type type;
    bool small; /* an integer of 32 bits or more whose value fits 16, so arithmetic on it cannot overflow */

    /* How it may shrink; see `Part`. A node with none of these makes no part. */
    uint32_t id;
    uint32_t scope; /* if not 0: a value, which may give way to one inside it of the same scope and type */
    enum feature feature;
    bool optional;
    bool count;
    const char *simplest;
    const char *object;
};

/* A child may be NULL, and then prints as nothing. */
#define SQL(plan, format, ...)                                                                                         \
    sql_new(plan, format, (struct sql *[]){__VA_ARGS__}, sizeof(struct sql *[]){__VA_ARGS__} / sizeof(struct sql *))

#define SQL_NODE __attribute__((returns_nonnull))

struct sql *sql_new(struct plan *plan, const char *format, struct sql *const *children, size_t n_children) SQL_NODE;
/* Does not copy `text`. */
struct sql *sql_word(struct plan *plan, const char *text) SQL_NODE;
struct sql *sql_printf(struct plan *plan, const char *format, ...) G_GNUC_PRINTF(2, 3) SQL_NODE;
/* A number that the reducer may lower. */
struct sql *sql_count(struct plan *plan, uint32_t count) SQL_NODE;

struct sql *sql_list(struct plan *plan, const char *joiner) SQL_NODE;
/* Appends an item that must stay. */
void sql_append(struct plan *plan, struct sql *list, struct sql *item);
/* Appends an item that the reducer may cut out, and returns its place in the list. */
struct sql *sql_append_optional(struct plan *plan, struct sql *list, struct sql *item) SQL_NODE;

/* These mark `node` and return it. */
struct sql *sql_optional(struct sql *node) SQL_NODE;
struct sql *sql_feature(struct sql *node, enum feature feature) SQL_NODE;
struct sql *sql_simplest(struct sql *node, const char *simplest) SQL_NODE;
struct sql *sql_rewritable(struct sql *node, enum rewrite rewrite, const char *rewritten) SQL_NODE;

/* Prints the node's children with their quotes doubled, as the inside of a string. */
struct sql *sql_quoted(struct plan *plan, struct sql *node) SQL_NODE;

Statement *sql_print(struct plan *plan, const struct sql *tree, enum rewrite rewrite);
/* A list of the literals that REWRITE_PARAMETERS takes out of `tree`, in order. */
struct sql *sql_parameters(struct plan *plan, const struct sql *tree) SQL_NODE;
/* Appends `tree` to the plan as a statement. */
Operation *plan_statement(struct plan *plan, const struct sql *tree);
