/* One SELECT, from its list to its HAVING. */
#include "agent/workload/query/grammar.h"

enum { MOST_ITEMS = 5, FEW_LOOPS = 12 };

struct block {
    struct query *query;
    struct select_request request;
    struct select select;
    struct scope inputs; /* FROM's values */
    struct scope scope;  /* what the list may use */
    const struct value *last;
    unsigned appeal;       /* of the item that was drawn last */
    struct sql *sensitive; /* a window function that may stand once */
    bool aggregates_all;   /* one row, however many it reads */
};

static unsigned draw_depth(struct query *query)
{
    return tends(query, KNOB_COMPOUND) ? 1U + (query->nesting <= 1 && tends(query, KNOB_COMPOUND)) : 0;
}

static unsigned draw_item_count(struct query *query)
{
    unsigned count = 1U + tends(query, query->nesting <= 1 ? KNOB_JOIN : KNOB_INNER_JOIN);
    while (count > 1 && count < MOST_ITEMS && tends(query, KNOB_MORE_JOINS) &&
           (query->nesting <= 1 || chance(query, 40)))
        count++;
    return count;
}

/* What ties a subquery to the row of the query around it. May be NULL. */
static struct sql *draw_correlation(struct block *block)
{
    struct query *query = block->query;
    const struct scope *scope = &block->inputs, *outer = scope->outer;
    if (!outer || !scope->n_values)
        return NULL;
    bool costly = query->by_keys && outer->loops > FEW_LOOPS && scope->values->table;
    if (!costly && !chance(query, block->request.lateral ? 45 : 70))
        return NULL;
    const struct value *own =
        values_pick(query, scope->values, scope->n_values, costly || chance(query, 60) ? TYPE_INT : TYPE_NONE);
    if (costly && !(block->request.semijoin && chance(query, 60)))
        own = scope->values;
    else if (own && value_is_stored(own) && tends(query, KNOB_KEY_JOIN))
        own = scope_column(scope, own->source, own->table->columns);
    return own ? link_draw(query, own, outer->values, outer->n_values, costly) : NULL;
}

static struct sql *draw_where(struct block *block, bool required)
{
    struct query *query = block->query;
    const struct scope *scope = &block->inputs;
    struct sql *link = draw_correlation(block);
    if (link)
        scoped(scope, link, TYPE_BOOL);
    if (!tends(query, query->nesting > 1 ? KNOB_INNER_WHERE : KNOB_WHERE) && (link || !required))
        return link;
    struct sql *condition = predicate_draw(query, scope, draw_depth(query));
    return link ? scoped(scope, SQL(query->plan, "(~0 AND ~1)", link, condition), TYPE_BOOL) : condition;
}

/* Its aggregate must stay, or the query would no longer have one row. */
static struct sql *draw_total(struct block *block, enum type type)
{
    struct query *query = block->query;
    struct plan *plan = query->plan;
    struct sql *total = aggregate_draw(query, &block->inputs, type, NULL);
    if (!total) {
        type = type ? type : TYPE_INT;
        total = type == TYPE_INT ? sql_word(plan, "count(*)")
                                 : SQL(plan, "(CASE WHEN count(*) > 1 THEN ~0 END)", value_any(plan, type));
        total->type = type;
    }
    if (!plan_uses(plan, FEATURE_CONDITIONALS, 25))
        return total;
    struct sql *filled = SQL(plan, "COALESCE(~0, ~1)", total, value_any(plan, total->type));
    filled->scope = total->scope = ++plan->parts;
    filled->type = total->type;
    return sql_feature(filled, FEATURE_CONDITIONALS);
}

static struct sql *draw_set_item(struct block *block, enum type type)
{
    struct query *query = block->query;
    const struct function *function = function_pick(query, query->plan->dialect->select_set_functions, type, TYPE_NONE);
    if (!function || !type_is_comparable(query, function->result))
        return NULL;
    struct sql *item =
        SQL(query->plan, function->format, argument_draw(query, &block->scope, function, 0, TYPE_INT, 0));
    block->select.rows *= 3;
    return sql_feature(scoped(&block->scope, item, function->result), FEATURE_SET_FUNCTIONS);
}

static struct sql *draw_item(struct block *block, enum type type, size_t position)
{
    struct query *query = block->query;
    const struct scope *scope = &block->scope;
    block->appeal = 4;
    if (block->aggregates_all && position == 0)
        return draw_total(block, type);
    if (block->sensitive && (!type || type == block->sensitive->type))
        return g_steal_pointer(&block->sensitive);
    struct sql *item = !block->request.one_row && tends_to_use(query, FEATURE_SET_FUNCTIONS, KNOB_SET_FUNCTION)
                           ? draw_set_item(block, type)
                           : NULL;
    if (item)
        return item;

    bool inner = query->nesting > 1, borrowed = block->request.lateral && scope->outer && chance(query, 55);
    const struct value *value = NULL;
    if (borrowed || !tends(query, KNOB_COMPUTED) || (!inner && !tends(query, KNOB_SCALAR)))
        value = scope_pick(query, borrowed ? scope->outer : scope, !type && chance(query, 25) ? TYPE_INT : type);
    if (value && !type && block->last == value)
        value = scope_pick(query, scope, TYPE_NONE);
    block->last = value;
    block->appeal = !value ? 3 : borrowed ? value->appeal + 3 : value->appeal;
    /* Where nothing compares it with a literal, an array may keep its own element type. */
    if (value)
        return scoped(scope,
                      (block->request.outermost && value->type == TYPE_ARRAY ? value_named : value_read)(query, value),
                      value->type);
    type = type ? type : type_draw(query, scope);
    if (inner && chance(query, 22))
        return scoped(scope, value_any(query->plan, type), type);
    return computation_draw(query, scope, type, query->effort == EFFORT_CHECK && chance(query, 15));
}

/* Unique in the statement, since MySQL's HAVING takes a qualified name for an output of the same name. */
static const char *output_name(struct query *query)
{
    return arena_printf(query->plan->arena, "o%u", query->outputs++);
}

/* Only where nothing else reads the output, which then has another type. */
static struct sql *widened(const struct block *block, struct sql *item)
{
    const char *cast = block->query->plan->dialect->wider[item->type];
    if (!cast || !block->request.like || !block->request.outermost || !chance(block->query, 30))
        return item;
    return scoped(&block->scope, SQL(block->query->plan, cast, item), item->type);
}

static void draw_items(struct block *block)
{
    struct query *query = block->query;
    struct plan *plan = query->plan;
    const struct select_request *request = &block->request;
    struct select *select = &block->select;
    size_t count = request->like    ? request->like->n_outputs
                   : request->types ? request->n_types
                                    : 1 + below(query, query->nesting > 1 || query->effort == EFFORT_LIGHT ? 3 : 4);
    select->items = sql_list(plan, ", ");
    for (size_t i = 0; i < count; i++) {
        struct sql *item = draw_item(block,
                                     request->like    ? request->like->outputs[i].type
                                     : request->types ? request->types[i]
                                                      : TYPE_NONE,
                                     i);
        struct value output = {item->type, .appeal = block->appeal,
                               .name = request->like ? request->like->outputs[i].name : output_name(query)};
        struct sql *place = SQL(plan, "~0 AS ~1", widened(block, item), sql_word(plan, output.name));
        place->optional = !(block->aggregates_all && i == 0);
        if (request->like && place->optional)
            place->id = request->like->outputs[i].part ? request->like->outputs[i].part : place->id;
        output.part = place->optional ? place->id : 0;
        sql_append(plan, select->items, place);
        ARENA_PUSH(plan->arena, select, outputs, output);
    }
}

static struct sql *clause(struct query *query, const char *keyword, struct sql *condition)
{
    return condition ? SQL(query->plan, " ~0 ~1", sql_word(query->plan, keyword), condition_opaque(query, condition))
                     : NULL;
}

static struct sql *draw_having(struct query *query, const struct scope *groups)
{
    if (query->plan->dialect->groups_by_expressions)
        return predicate_draw(query, groups, tends(query, KNOB_COMPOUND));
    /* MySQL's HAVING does not reliably find an outer query's columns, nor a key that a subquery computed. */
    struct scope found = {.id = groups->id};
    for (size_t i = 0; i < groups->n_values; i++)
        if (groups->values[i].column || !groups->values[i].name)
            scope_add(query, &found, groups->values[i]);
    return predicate_draw(query, &found, tends(query, KNOB_COMPOUND));
}

static void draw_groups(struct block *block)
{
    struct query *query = block->query;
    struct select *select = &block->select;
    struct sql *where = clause(query, "WHERE", draw_where(block, false));
    block->scope = scope_new(query, block->inputs.outer);
    block->scope.subqueries = false;
    bool with_keys = !block->request.one_row && chance(query, 75);
    struct sql *grouping = grouping_draw(query, &block->inputs, &block->scope, with_keys);
    block->aggregates_all = !grouping;
    select->rows = grouping ? MIN(select->rows, 20) : 1;
    select->source = SQL(query->plan, "~0~1~2", select->source, where ? sql_optional(where) : NULL, grouping);
    select->clause = "HAVING";
    if (block->request.grouped || tends(query, KNOB_HAVING))
        select->filter = draw_having(query, &block->scope);
}

static void draw_source(struct block *block)
{
    struct query *query = block->query;
    struct plan *plan = query->plan;
    const struct select_request *request = &block->request;
    struct select *select = &block->select;
    struct from from = from_draw(query, &block->inputs, draw_item_count(query));
    select->source = from.sql;
    select->rows = from.rows;
    select->joined = from.joined;
    bool free = !request->plain;
    if (free && plan_has(plan, FEATURE_AGGREGATES) &&
        (request->grouped || (request->one_row ? chance(query, 70) : tends(query, KNOB_GROUP)))) {
        draw_groups(block);
    } else {
        select->clause = "WHERE";
        select->filter = draw_where(block, request->plain || request->grouped);
        block->scope = block->inputs;
    }
    bool windows_fit = !block->aggregates_all && (!query->rolls_up || plan->dialect->sorts_rollups);
    if (free && !request->grouped && !query->windowless && windows_fit &&
        tends_to_use(query, FEATURE_WINDOWS, KNOB_WINDOW) && (query->nesting < 3 || chance(query, 25)))
        block->sensitive = windows_draw(query, &block->scope);
}

struct select select_block_draw(struct query *query, const struct scope *outer, struct select_request request,
                                struct scope *outputs_scope)
{
    struct plan *plan = query->plan;
    struct block block = {query, request, {.rows = 1}, scope_new(query, outer)};
    struct select *select = &block.select;
    bool filtered = request.plain || request.grouped;
    query->nesting++;
    if (!filtered && query->nesting > 1 && chance(query, !query->tables_left ? 60 : request.lateral ? 45 : 4))
        block.scope = block.inputs;
    else
        draw_source(&block);
    draw_items(&block);
    query->nesting--;

    struct sql *distinct = NULL;
    if (!filtered && tends_to_use(query, FEATURE_DISTINCT, KNOB_DISTINCT) &&
        (!query->rolls_up || plan->dialect->sorts_rollups))
        distinct = sql_feature(sql_optional(sql_word(plan, "DISTINCT ")), FEATURE_DISTINCT);
    struct sql *filter = clause(query, select->clause, select->filter);
    if (filter && !filtered)
        sql_optional(filter);
    struct sql *source = select->source ? SQL(plan, " FROM ~0", select->source) : NULL;
    select->sql =
        SQL(plan, "SELECT ~4~0~1~2~3", distinct, select->items, source, filter, method_hint_draw(query, &block.inputs));
    select->single = block.aggregates_all || !source;
    *outputs_scope = distinct ? (struct scope){0} : block.scope;
    return *select;
}
