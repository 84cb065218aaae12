/* Window functions. */
#include "agent/workload/query/grammar.h"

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

struct window {
    struct sql *partition, *order;
    bool total;   /* rows that it does not order are equal in every input */
    bool numeric; /* it has one key, which a RANGE can be measured on */
};

static struct window draw_window(struct query *query, const struct scope *inputs, bool total)
{
    struct plan *plan = query->plan;
    struct window window = {.total = total};
    size_t count = inputs->n_values, first = count ? below(query, count) : 0, used = 0;
    bool may_be_unordered = plan->dialect->frames_any_window;
    if (count && chance(query, 50)) {
        window.partition = SQL(plan, "PARTITION BY ~0", value_read(query, &inputs->values[first]));
        used = count > 1 || may_be_unordered;
        window.partition->optional = !total || !used;
    }
    bool ordered = !may_be_unordered || chance(query, 70);
    size_t end = total ? count : MIN(count, used + ordered);
    struct sql *keys = sql_list(plan, ", ");
    for (size_t i = used; i < end; i++) {
        const struct value *key = &inputs->values[(first + i) % count];
        sql_append(plan, keys, SQL(plan, "~0~1", value_read(query, key), direction_draw(query)));
        window.numeric = keys->n_children == 1 && key->small;
    }
    window.order = keys->n_children ? SQL(plan, " ORDER BY ~0", keys) : NULL;
    return window;
}

static struct sql *draw_over(struct query *query, struct window window, bool framed)
{
    const char *unit = pick_word(query->plan->rng, query->plan->dialect->frame_units);
    if (window.total && chance(query, 40))
        unit = "ROWS";
    bool by_rows = g_str_equal(unit, "ROWS"), by_range = g_str_equal(unit, "RANGE");
    struct sql *frame = NULL;
    if (framed && (by_rows ? window.total : by_range || window.order) && chance(query, 75))
        frame = draw_frame(query, unit, !by_range || window.numeric);
    return SQL(query->plan, " OVER (~0~1~2)", window.partition, window.order, frame);
}

static struct sql *draw_count(struct query *query)
{
    struct sql *count = sql_printf(query->plan, "%u", 1 + below(query, 3));
    if (query->plan->dialect->frames_any_window && plan_uses(query->plan, FEATURE_SCALAR_SUBQUERIES, 30))
        return sql_feature(sql_simplest(SQL(query->plan, "(SELECT ~0)", count), "1"), FEATURE_SCALAR_SUBQUERIES);
    return count;
}

static struct sql *draw_call(struct query *query, const struct scope *inputs, struct window window,
                             const struct function *function)
{
    struct plan *plan = query->plan;
    if (!function)
        return aggregate_draw(query, inputs, chance(query, 60) ? TYPE_INT : TYPE_NONE, draw_over(query, window, true));
    struct sql *argument =
        function->flags & COUNT_ARGUMENT ? draw_count(query) : argument_draw(query, inputs, function, 0, TYPE_NONE, 0);
    bool framed = function->flags & FRAMED || (plan->dialect->frames_any_window && chance(query, 50));
    struct sql *node = SQL(plan, function->format, argument, draw_over(query, window, framed));
    node->type = function->result || !argument ? function->result : argument->type;
    return sql_feature(node, FEATURE_WINDOWS);
}

/* NULL for an aggregate. */
static const struct function *pick_function(struct query *query, bool total)
{
    const struct function *function = function_pick(query, query->plan->dialect->windows, TYPE_NONE, TYPE_NONE);
    return function && (total || !(function->flags & TIES_MATTER)) && chance(query, total ? 55 : 90) ? function : NULL;
}

struct sql *windows_draw(struct query *query, struct scope *scope)
{
    struct scope narrow = scope_new(query, scope->outer);
    narrow.subqueries = false;
    bool bare = query->plan->dialect->frames_any_window && chance(query, 15);
    for (uint32_t left = bare ? 0 : chance(query, 55) ? 1 : 2U + chance(query, 30); left > 0; left--) {
        const struct value *value = values_pick(query, scope->values, scope->n_values, TYPE_NONE);
        if (!value)
            continue;
        scope_add(query, &narrow, *value);
        narrow.values[narrow.n_values - 1].table = NULL; /* equal values tie in a window, so none may be told apart */
    }
    struct scope inputs = scope_closed(query, &narrow);
    struct sql *sensitive = NULL;
    if (chance(query, 60)) {
        struct window window = draw_window(query, &inputs, true);
        sensitive = draw_call(query, &inputs, window, pick_function(query, true));
    }
    struct window window = {0};
    const struct function *function = NULL;
    for (uint32_t i = 0, count = sensitive ? chance(query, 25) : 1 + below(query, 3); i < count; i++) {
        /* Calls that differ only in their frames are where windows get merged. */
        if (i == 0 || chance(query, 45)) {
            window = draw_window(query, &inputs, false);
            function = pick_function(query, false);
        }
        struct sql *call = draw_call(query, &inputs, window, function);
        if (call)
            scope_add(query, &narrow, (struct value){call->type, .expression = call, .appeal = 4});
    }
    *scope = narrow;
    return sensitive;
}
