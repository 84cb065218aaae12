/* What the files of the grammar share. */
#pragma once

#include "agent/workload/query/query.h"
#include "agent/workload/schema/value.h"

enum { MOST_NESTING = 4 };

static inline bool chance(const struct query *query, unsigned percent)
{
    return rng_percent(query->plan->rng, percent);
}

static inline bool tends(const struct query *query, enum knob knob)
{
    return chance(query, topic_percent(query->topic, knob));
}

static inline bool tends_to_use(const struct query *query, enum feature feature, enum knob knob)
{
    return plan_has(query->plan, feature) && tends(query, knob);
}

static inline uint32_t below(const struct query *query, size_t bound)
{
    return rng_below(query->plan->rng, bound);
}

/* A rule of the grammar, which returns NULL where it does not apply. */
struct production {
    uint32_t weight;
    enum feature feature;
    unsigned least_depth;
    struct sql *(*draw)(struct query *query, const struct scope *scope, enum type type, unsigned depth);
};

/* NULL if a few draws found none that applies. */
struct sql *production_draw(struct query *query, const struct production *rules, size_t n_rules,
                            const struct scope *scope, enum type type, unsigned depth);

#define PRODUCTION_DRAW(query, rules, scope, type, depth)                                                              \
    production_draw(query, rules, G_N_ELEMENTS(rules), scope, type, depth)

/* One of a list that ends with NULL. Nothing if there is no list. */
struct sql *word_draw(struct query *query, const char *const *words);
bool type_is_comparable(const struct query *query, enum type type);
/* A comparable type, mostly that of a value in the scope. */
enum type type_draw(struct query *query, const struct scope *scope);

void scope_add(struct query *query, struct scope *scope, struct value value);
/* A few of the table's columns, its id first, so that a statement comes back to the same ones. */
void scope_add_columns(struct query *query, struct scope *scope, const struct table *table, const char *alias);
/* Its own values alone, for expressions with no subqueries. */
struct scope scope_closed(struct query *query, const struct scope *scope);
/* One of `values` with this type, or with any comparable one for TYPE_NONE. NULL if there is none. */
const struct value *values_pick(struct query *query, const struct value *values, size_t n_values, enum type type);
/* The same from the scope, and now and then from one around it. */
const struct value *scope_pick(struct query *query, const struct scope *scope, enum type type);
/* NULL if the scope leaves it out. */
const struct value *scope_column(const struct scope *scope, const char *source, const struct column *column);
/* Its bare name. */
struct sql *value_named(struct query *query, const struct value *value);
/* As it is stored, which an index can serve. */
struct sql *value_stored(struct query *query, const struct value *value);
/* In its type's plain form. */
struct sql *value_read(struct query *query, const struct value *value);
bool value_is_plain(const struct value *value);
/* It is a column of a table's own row, and stands for no group of equal values. */
bool value_is_stored(const struct value *value);
/* Gives `node` its type, and lets the reducer put a constant or something inside it in its place. */
struct sql *scoped(const struct scope *scope, struct sql *node, enum type type);

/* A function that the server has. TYPE_NONE stands for any result or any first argument. */
const struct function *function_pick(struct query *query, struct functions functions, enum type result,
                                     enum type first);
/* `argument`, made small if the function needs that. */
struct sql *argument_fitted(struct query *query, const struct function *function, struct sql *argument);
/* Draws the argument at `position`, whose type is `any` if the function leaves it open. */
struct sql *argument_draw(struct query *query, const struct scope *scope, const struct function *function,
                          size_t position, enum type any, unsigned depth);
/* An expression that is more than a name or a literal. Its operands have this `depth`. */
struct sql *computation_draw(struct query *query, const struct scope *scope, enum type type, unsigned depth);
/* A call of a scalar function. NULL if none gives `type`. */
struct sql *call_draw(struct query *query, const struct scope *scope, enum type type, unsigned depth);
/* A call of a scalar function on `value`, or the value itself if none takes it. */
struct sql *expression_over(struct query *query, const struct scope *scope, const struct value *value);

bool subquery_affordable(const struct query *query, const struct scope *scope);
struct sql *operator_draw(struct query *query);
/* A column against constants or outer values, which an index or partition pruning can serve. */
struct sql *restriction_draw(struct query *query, const struct scope *scope, enum type type, unsigned depth);
/* The same for several columns of one key. */
struct sql *key_restriction_draw(struct query *query, const struct scope *scope, enum type type, unsigned depth);
/* `left` compared with one of `values`. NULL if none has its type. */
struct sql *link_draw(struct query *query, const struct value *left, const struct value *values, size_t n_values,
                      bool equality);
/* An equality that a FULL join can use. */
struct sql *join_equality_draw(struct query *query, const struct scope *scope, size_t first_right);
/* A whole WHERE or ON, which REWRITE_OPAQUE hides from the optimizer. */
struct sql *condition_opaque(struct query *query, struct sql *condition);

/* What follows a table's alias, or NULL. */
struct sql *index_hint_draw(struct query *query, const struct table *table);
/* What follows SELECT, for one of the scope's tables, or NULL. */
struct sql *method_hint_draw(struct query *query, const struct scope *scope);

/* `inputs` has the rows. TYPE_NONE takes any type. NULL if no aggregate gives `type`. */
struct sql *aggregate_draw(struct query *query, const struct scope *inputs, enum type type, struct sql *over);
/* Draws keys and aggregates into `groups`. Returns " GROUP BY ...", or NULL for no keys. */
struct sql *grouping_draw(struct query *query, const struct scope *inputs, struct scope *groups, bool with_keys);
/* Narrows `scope` to a few values and adds window functions over them. Returns one more whose answer depends on the
 * order of equal rows, which may stand only once, or NULL. */
struct sql *windows_draw(struct query *query, struct scope *scope);
/* ASC or DESC, and the place of NULLs. */
struct sql *direction_draw(struct query *query);
/* One SELECT, with no set operation, ORDER BY or WITH. Sets `*outputs_scope` to what its ORDER BY may use. */
struct select select_block_draw(struct query *query, const struct scope *outer, struct select_request request,
                                struct scope *outputs_scope);
