/* Tables, subqueries and lists, and the joins between them. */
#include "agent/workload/query/grammar.h"

enum { SET_FUNCTION_ROWS = 4 };

static void add_outputs(struct query *query, struct scope *scope, const struct value *outputs, size_t count,
                        const char *alias)
{
    for (size_t i = 0; i < count; i++)
        scope_add(
            query, scope,
            (struct value){outputs[i].type, outputs[i].small, alias, outputs[i].name, .appeal = outputs[i].appeal});
}

static struct sql *draw_sample(struct query *query, const struct table *table)
{
    const char *const *samples = query->plan->dialect->whole_samples;
    if (!samples || table->view || !plan_uses(query->plan, FEATURE_SAMPLES, 6))
        return NULL;
    return sql_feature(sql_optional(word_draw(query, samples)), FEATURE_SAMPLES);
}

static const struct table *pick_larger_table(struct query *query)
{
    struct table_filter filter = {.most_rows = SMALL_TABLE_ROWS, .stored = true};
    if (query->last_table && tends(query, KNOB_SAME_TABLE))
        return query->last_table;
    const struct table *table = schema_pick(query->plan, filter), *other = schema_pick(query->plan, filter);
    return table && other && other->rows > table->rows ? other : table;
}

static const struct table *pick_table(struct query *query, const struct scope *scope)
{
    struct table_filter filter = query->filter;
    filter.most_rows = MAX(query->budget / scope->loops /
                               (query->tables_left > 3   ? 15
                                : query->tables_left > 1 ? 4
                                                         : 1),
                           1);
    const struct table *previous = query->last_table;
    if (previous && previous->rows <= filter.most_rows && tends(query, KNOB_SAME_TABLE))
        return previous;
    const struct table *table = schema_pick(query->plan, filter);
    /* No rewrite reaches into a view, so fewer faults show there. */
    if (table && table->view && chance(query, 75))
        filter.stored = true;
    if (table && ((table->view && filter.stored) || (!table->partitioning && tends(query, KNOB_RESTRICTION))))
        table = schema_pick(query->plan, filter);
    return table;
}

static struct from draw_table(struct query *query, struct scope *scope)
{
    struct plan *plan = query->plan;
    const struct table *table = query->by_keys ? pick_larger_table(query) : pick_table(query, scope);
    if (!table)
        return (struct from){0};
    query->tables_left -= query->tables_left > 0;
    query->last_table = table;
    const char *alias = query_alias(query);
    scope_add_columns(query, scope, table, alias);
    struct sql *name = table_name(plan, table);
    struct sql *fenced = SQL(plan, plan->dialect->fence, SQL(plan, "SELECT * FROM ~0", name));
    struct sql *item = SQL(plan, "~0 AS ~1~2~4", name, sql_word(plan, alias), index_hint_draw(query, table), fenced,
                           draw_sample(query, table));
    if (table->view)
        sql_feature(item, FEATURE_VIEWS);
    return (struct from){query->unfenced ? item : sql_rewritable(item, REWRITE_FENCE, "(~3) AS ~1"), table->rows};
}

static struct from draw_derived(struct query *query, struct scope *scope, bool lateral)
{
    struct plan *plan = query->plan;
    struct scope blind = scope_new(query, plan->dialect->correlates_derived_tables ? scope->outer : NULL);
    blind.loops = scope->loops;
    struct select select = select_draw(query, lateral ? scope : &blind, (struct select_request){.lateral = lateral});
    const char *alias = query_alias(query);
    add_outputs(query, scope, select.outputs, select.n_outputs, alias);
    if (plan->dialect->whole_row_tests && plan_uses(plan, FEATURE_ROW_COMPARISONS, 15)) {
        struct sql *test = SQL(plan, pick_word(plan->rng, plan->dialect->whole_row_tests), sql_word(plan, alias));
        scope_add(query, scope,
                  (struct value){TYPE_BOOL, .expression = sql_feature(test, FEATURE_ROW_COMPARISONS), .appeal = 2});
    }
    struct sql *body = select.sql;
    if (!select.limited)
        body = sql_rewritable(SQL(plan, "~0", body), REWRITE_FENCE, plan->dialect->fence);
    struct sql *keyword = lateral ? sql_feature(sql_optional(sql_word(plan, "LATERAL ")), FEATURE_LATERAL) : NULL;
    struct sql *item = SQL(plan, "~0(~1) AS ~2", keyword, body, sql_word(plan, alias));
    return (struct from){sql_feature(item, FEATURE_DERIVED_TABLES), select.rows};
}

static struct from draw_values(struct query *query, struct scope *scope)
{
    struct plan *plan = query->plan;
    enum type type = type_draw(query, scope);
    struct sql *rows = sql_list(plan, plan->dialect->values_joiner);
    for (uint32_t left = 1 + below(query, 3); left > 0; left--) {
        struct sql *first = value_any(plan, TYPE_INT);
        sql_append_optional(plan, rows, SQL(plan, plan->dialect->values_row, first, value_any(plan, type)));
    }
    const char *alias = query_alias(query);
    add_outputs(query, scope, (struct value[]){{TYPE_INT, .name = "n"}, {type, .name = "m"}}, 2, alias);
    struct sql *item = SQL(plan, plan->dialect->values_list, rows, sql_word(plan, alias));
    return (struct from){sql_feature(item, FEATURE_VALUES_LISTS), (double)rows->n_children};
}

static struct from draw_set_function(struct query *query, struct scope *scope, bool lateral)
{
    const struct function *function = function_pick(query, query->plan->dialect->set_functions, TYPE_NONE, TYPE_NONE);
    if (!function)
        return (struct from){0};
    struct scope inputs = scope_closed(query, lateral ? scope : &(struct scope){0});
    struct sql *argument = argument_draw(query, &inputs, function, 0, TYPE_INT, 0);
    const char *alias = query_alias(query);
    add_outputs(query, scope, &(struct value){function->result, .name = "n"}, 1, alias);
    struct sql *item = SQL(query->plan, function->format, argument, sql_word(query->plan, alias));
    return (struct from){sql_feature(item, function->feature ? function->feature : FEATURE_SET_FUNCTIONS),
                         SET_FUNCTION_ROWS};
}

static struct from draw_common(struct query *query, struct scope *scope)
{
    const struct common_table *common = &query->common[below(query, query->n_common)];
    if (common->rows * scope->loops > query->budget * 4)
        return (struct from){0};
    const char *alias = query_alias(query);
    add_outputs(query, scope, common->values, common->n_values, alias);
    return (struct from){sql_printf(query->plan, "%s AS %s", common->name, alias), common->rows};
}

/* `lateral`: it may refer to the items before it. */
static struct from draw_item(struct query *query, struct scope *scope, bool lateral)
{
    struct plan *plan = query->plan;
    struct from item = {0};
    bool nests = query->nesting < MOST_NESTING && (query->tables_left > 0 || lateral);
    lateral &= plan_has(plan, FEATURE_LATERAL);
    nests &= lateral || !query->by_keys;
    if (query->n_common && chance(query, 45))
        item = draw_common(query, scope);
    else if (nests && tends_to_use(query, FEATURE_DERIVED_TABLES, KNOB_DERIVED) &&
             (query->nesting < 2 || chance(query, 90 / query->nesting)))
        item = draw_derived(query, scope, lateral && tends(query, KNOB_LATERAL));
    else if (plan_uses(plan, FEATURE_VALUES_LISTS, 4))
        item = draw_values(query, scope);
    else if (plan_uses(plan, FEATURE_SET_FUNCTIONS, 4))
        item = draw_set_function(query, scope, lateral);
    if (!item.sql)
        item = draw_table(query, scope);
    return item.sql ? item : draw_values(query, scope);
}

enum join { JOIN_INNER, JOIN_CROSS, JOIN_LEFT, JOIN_RIGHT, JOIN_FULL };

static enum join draw_join_kind(struct query *query)
{
    if (tends_to_use(query, FEATURE_OUTER_JOINS, KNOB_OUTER_JOIN))
        return tends_to_use(query, FEATURE_FULL_JOINS, KNOB_FULL_JOIN) ? JOIN_FULL
               : chance(query, 80)                                     ? JOIN_LEFT
                                                                       : JOIN_RIGHT;
    return query->by_keys || chance(query, 80) ? JOIN_INNER : JOIN_CROSS;
}

/* For two items that are no joins themselves. NULL if they are not joined this way. */
static struct sql *draw_using(struct query *query, struct scope *scope, size_t first_right)
{
    struct plan *plan = query->plan;
    if (first_right == 0 || first_right == scope->n_values || !value_is_stored(scope->values) ||
        !value_is_stored(&scope->values[first_right]) || !plan_uses(plan, FEATURE_USING, 12))
        return NULL;
    struct sql *naming = NULL;
    if (plan->dialect->names_joined_columns) {
        const char *alias = query_alias(query);
        scope_add(query, scope, (struct value){TYPE_INT, .source = alias, .name = "id", .appeal = 3});
        naming = sql_optional(sql_printf(plan, " AS %s", alias));
    }
    return sql_feature(sql_simplest(SQL(plan, "USING (id)~0", naming), "ON TRUE"), FEATURE_USING);
}

static struct sql *join_word(struct query *query, enum join kind)
{
    struct plan *plan = query->plan;
    if (kind == JOIN_FULL)
        return sql_feature(sql_word(plan, "FULL JOIN"), FEATURE_FULL_JOINS);
    if (kind != JOIN_INNER)
        return sql_feature(sql_word(plan, kind == JOIN_RIGHT ? "RIGHT JOIN" : "LEFT JOIN"), FEATURE_OUTER_JOINS);
    if (plan->dialect->ordered_join && plan_uses(plan, FEATURE_JOIN_ORDER, 25))
        return sql_feature(sql_word(plan, plan->dialect->ordered_join), FEATURE_JOIN_ORDER);
    return word_draw(query, plan->dialect->join_words);
}

/* " JOIN `right` ON ...". The right side's values begin at `first_right`. */
static struct sql *join_clause(struct query *query, struct scope *scope, enum join kind, struct sql *right,
                               size_t first_right, bool of_two)
{
    struct plan *plan = query->plan;
    if (kind == JOIN_CROSS)
        return sql_feature(SQL(plan, " CROSS JOIN ~0", right), FEATURE_JOINS);
    struct sql *matching = of_two ? draw_using(query, scope, first_right) : NULL;
    if (!matching) {
        struct sql *condition = kind == JOIN_FULL ? join_equality_draw(query, scope, first_right) : NULL;
        if (!condition) {
            kind = kind == JOIN_FULL ? JOIN_LEFT : kind;
            condition = condition_opaque(query, join_condition_draw(query, scope, first_right));
        }
        matching = SQL(plan, "ON ~0", condition);
    }
    struct sql *word = sql_simplest(join_word(query, kind), "JOIN");
    return sql_feature(SQL(plan, " ~0 ~1 ~2", word, right, matching), FEATURE_JOINS);
}

/* An optimizer's reasoning about NULL most often goes wrong for the values that an outer join can make NULL. */
static void favour_nullable(struct scope *scope, enum join kind, size_t first_right)
{
    for (size_t i = 0; i < scope->n_values; i++)
        if (kind == JOIN_FULL || kind == (i < first_right ? JOIN_RIGHT : JOIN_LEFT))
            scope->values[i].appeal += 1 + scope->values[i].appeal / 2;
}

/* Lets the reducer put one of a join's items in its place. */
static struct from as_item(struct from from, uint32_t id)
{
    from.sql->scope = id;
    return from;
}

static struct from draw_joins(struct query *query, struct scope *scope, unsigned most_items, uint32_t id)
{
    struct plan *plan = query->plan;
    struct scope own = scope_new(query, scope->outer);
    own.id = id;
    own.loops = scope->loops;
    own.subqueries = scope->subqueries;
    struct from from = as_item(draw_item(query, &own, false), id);
    for (unsigned items = 1; items < most_items && query->tables_left > 0 && plan_has(plan, FEATURE_JOINS); items++) {
        own.loops = scope->loops * from.rows;
        if (own.loops > query->budget && !query->by_keys)
            break;
        enum join kind = draw_join_kind(query);
        size_t first_right = own.n_values;
        struct from right;
        if (items + 1 < most_items && query->tables_left > 1 && tends(query, KNOB_NESTED_JOIN)) {
            right = draw_joins(query, &own, 2, id);
            if (right.joined)
                right.sql = as_item((struct from){SQL(plan, "(~0)", right.sql)}, id).sql;
            items++;
        } else {
            right = as_item(draw_item(query, &own, kind < JOIN_RIGHT), id);
        }
        if (query->by_keys)
            right.rows = 1;
        own.loops = scope->loops * from.rows * right.rows;
        struct sql *clause =
            sql_optional(join_clause(query, &own, kind, right.sql, first_right, !from.joined && !right.joined));
        favour_nullable(&own, kind, first_right);
        /* A side that nothing else names can be planned away. */
        if (tends(query, KNOB_SILENT_JOIN) && (kind == JOIN_LEFT || chance(query, 40)))
            own.n_values = first_right;
        from = as_item((struct from){SQL(plan, "~0~1", from.sql, clause),
                                     MAX(from.rows * right.rows / (kind == JOIN_CROSS || query->by_keys ? 1 : 3), 1),
                                     true},
                       id);
    }
    for (size_t i = 0; i < own.n_values; i++)
        scope_add(query, scope, own.values[i]);
    return from;
}

struct from from_draw(struct query *query, struct scope *scope, unsigned most_items)
{
    struct from from = draw_joins(query, scope, most_items, ++query->plan->parts);
    scope->loops = query->by_keys ? MAX(scope->loops, from.rows) : scope->loops * from.rows;
    return from;
}
