/* Window functions. */
#include "agent/workload/query/grammar.h"

enum { MOST_INPUTS = 3 };

struct sql *direction_draw(struct query *query)
{
    struct plan *plan = query->plan;
    struct sql *descending = chance(query, 35) ? sql_optional(sql_word(plan, " DESC")) : NULL;
    struct sql *nulls = chance(query, 20) ? word_draw(query, plan->dialect->nulls_order) : NULL;
    return SQL(plan, "~0~1", descending, nulls ? sql_optional(SQL(plan, " ~0", nulls)) : NULL);
}

static struct sql *draw_frame(struct query *query, const char *unit, bool with_offsets)
{
    static const char *const open[] = {"UNBOUNDED PRECEDING AND CURRENT ROW", "CURRENT ROW AND UNBOUNDED FOLLOWING",
                                       "UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING", "CURRENT ROW AND CURRENT ROW"};
    static const char *const offsets[] = {"1 PRECEDING AND 1 FOLLOWING",         "2 PRECEDING AND CURRENT ROW",
                                          "2 PRECEDING AND 1 PRECEDING",         "1 FOLLOWING AND UNBOUNDED FOLLOWING",
                                          "UNBOUNDED PRECEDING AND 1 PRECEDING", "CURRENT ROW AND 2 FOLLOWING"};
    struct plan *plan = query->plan;
    const char *bounds = with_offsets && chance(query, 50) ? RNG_PICK(plan->rng, offsets) : RNG_PICK(plan->rng, open);
    struct sql *exclusion = chance(query, 15) ? word_draw(query, plan->dialect->frame_exclusions) : NULL;
    return sql_optional(SQL(plan, " ~0 BETWEEN ~1~2", sql_word(plan, unit), sql_word(plan, bounds),
                            exclusion ? sql_optional(SQL(plan, " ~0", exclusion)) : NULL));
}

/* With `total`, rows that it does not order are equal in every input. */
static struct sql *draw_over(struct query *query, const struct scope *inputs, bool total, bool framed)
{
    struct plan *plan = query->plan;
    size_t first = inputs->n_values ? below(query, inputs->n_values) : 0;
    struct sql *partition = NULL, *keys = sql_list(plan, ", ");
    if (inputs->n_values && chance(query, 45))
        partition = sql_optional(
            SQL(plan, "PARTITION BY ~0", value_read(query, &inputs->values[below(query, inputs->n_values)])));
    bool ordered = total || chance(query, 70) || !plan->dialect->frames_any_window;
    size_t n_keys = total ? inputs->n_values : ordered && inputs->n_values;
    for (size_t i = 0; i < n_keys; i++) {
        struct sql *key = value_read(query, &inputs->values[(first + i) % inputs->n_values]);
        sql_append(plan, keys, SQL(plan, "~0~1", key, direction_draw(query)));
    }
    const char *unit = pick_word(plan->rng, plan->dialect->frame_units);
    bool by_rows = g_str_equal(unit, "ROWS"), by_range = g_str_equal(unit, "RANGE");
    struct sql *frame = NULL;
    if (framed && (by_rows ? total : by_range || n_keys > 0) && chance(query, 65))
        frame = draw_frame(query, unit, !by_range || (n_keys == 1 && inputs->values[first].small));
    return SQL(plan, " OVER (~0~1~2)", partition, n_keys ? SQL(plan, " ORDER BY ~0", keys) : NULL, frame);
}

static struct sql *draw_count(struct query *query)
{
    struct sql *count = sql_printf(query->plan, "%u", 1 + below(query, 3));
    if (query->plan->dialect->frames_any_window && plan_uses(query->plan, FEATURE_SCALAR_SUBQUERIES, 30))
        return sql_feature(sql_simplest(SQL(query->plan, "(SELECT ~0)", count), "1"), FEATURE_SCALAR_SUBQUERIES);
    return count;
}

static struct sql *draw_window(struct query *query, const struct scope *inputs, bool total)
{
    struct plan *plan = query->plan;
    if (chance(query, 45))
        return aggregate_draw(query, inputs, chance(query, 50) ? TYPE_INT : TYPE_NONE,
                              draw_over(query, inputs, total, true));
    const struct function *function = function_pick(query, plan->dialect->windows, TYPE_NONE, TYPE_NONE);
    if (!function || (function->flags & TIES_MATTER && !total))
        return NULL;
    struct sql *argument =
        function->flags & COUNT_ARGUMENT ? draw_count(query) : argument_draw(query, inputs, function, 0, TYPE_NONE, 0);
    bool framed = function->flags & FRAMED || (plan->dialect->frames_any_window && chance(query, 40));
    struct sql *node = SQL(plan, function->format, argument, draw_over(query, inputs, total, framed));
    node->type = function->result || !argument ? function->result : argument->type;
    return sql_feature(node, FEATURE_WINDOWS);
}

struct sql *windows_draw(struct query *query, struct scope *scope)
{
    struct scope narrow = scope_new(query, scope->outer);
    narrow.subqueries = false;
    for (uint32_t left = below(query, MOST_INPUTS - chance(query, 70)) +
                         (chance(query, 70) || !query->plan->dialect->frames_any_window);
         left > 0; left--) {
        const struct value *value = values_pick(query, scope->values, scope->n_values, TYPE_NONE);
        if (value)
            scope_add(query, &narrow, *value);
    }
    struct scope inputs = scope_closed(query, &narrow);
    struct sql *sensitive = chance(query, 65) ? draw_window(query, &inputs, true) : NULL;
    for (uint32_t left = below(query, 2) + !sensitive; left > 0; left--) {
        struct sql *window = draw_window(query, &inputs, false);
        if (window)
            scope_add(query, &narrow, (struct value){window->type, .expression = window, .appeal = 4});
    }
    *scope = narrow;
    return sensitive;
}
