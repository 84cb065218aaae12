/* Whole queries: WITH, set operations, ORDER BY and LIMIT around their blocks. */
#include "agent/workload/query/grammar.h"

/* MySQL can take an output in ORDER BY for a view's column of the same name. */
enum { FIRST_VIEW_OUTPUT = 500 };

static struct sql *select_output_name(struct plan *plan, const struct value *output, struct sql *suffix)
{
    struct sql *name = SQL(plan, "~0~1", sql_word(plan, output->name), suffix);
    if (output->part)
        sql_optional(name)->id = output->part;
    return name;
}

struct sql *select_output_names(struct plan *plan, const struct select *select)
{
    struct sql *names = sql_list(plan, ", ");
    for (size_t i = 0; i < select->n_outputs; i++)
        sql_append(plan, names, select_output_name(plan, &select->outputs[i], NULL));
    return names;
}

static void add_arm(struct query *query, const struct scope *outer, struct select *select, struct select_request first,
                    uint32_t id)
{
    struct plan *plan = query->plan;
    struct scope unused;
    struct select arm = select_block_draw(
        query, outer, (struct select_request){.like = select, .lateral = first.lateral, .outermost = first.outermost},
        &unused);
    struct sql *word = chance(query, query->nesting ? 55 : 15) ? sql_word(plan, "UNION ALL")
                                                               : word_draw(query, plan->dialect->set_operators);
    select->sql->scope = arm.sql->scope = id;
    select->sql = SQL(plan, "~0 ~1 ~2", select->sql, sql_simplest(word, "UNION ALL"), arm.sql);
    sql_feature(select->sql, FEATURE_SET_OPERATIONS)->scope = id;
    for (size_t i = 0; i < select->n_outputs; i++)
        select->outputs[i].appeal = MAX(select->outputs[i].appeal, 2);
    select->rows += arm.rows;
    select->compound = true;
}

/* By every output, so that rows which tie are equal. */
static struct sql *draw_total_order(struct query *query, const struct select *select, size_t first)
{
    struct sql *keys = sql_list(query->plan, ", ");
    for (size_t i = 0; i < select->n_outputs; i++)
        sql_append(
            query->plan, keys,
            select_output_name(query->plan, &select->outputs[(first + i) % select->n_outputs], direction_draw(query)));
    return SQL(query->plan, " ORDER BY ~0", keys);
}

static void add_limit(struct query *query, struct select *select, bool one_row)
{
    struct plan *plan = query->plan;
    uint32_t count = one_row ? 1 : below(query, 8) + !chance(query, 10);
    struct sql *offset = chance(query, 20) ? sql_optional(sql_printf(plan, " OFFSET %u", below(query, 3))) : NULL;
    struct sql *limit = SQL(plan, "~0 LIMIT ~1~2", draw_total_order(query, select, below(query, select->n_outputs)),
                            sql_printf(plan, "%u", count), offset);
    select->sql = SQL(plan, "~0~1", select->sql, sql_feature(sql_optional(limit), FEATURE_LIMIT));
    select->rows = CLAMP(count, 1, select->rows);
    select->limited = true;
}

/* Rows that tie are all taken, so one key is enough. */
static void add_limit_with_ties(struct query *query, struct select *select)
{
    struct plan *plan = query->plan;
    struct sql *key = sql_word(plan, select->outputs[below(query, select->n_outputs)].name);
    struct sql *count = sql_printf(plan, "%u", 1 + below(query, 4));
    struct sql *limit = SQL(plan, " ORDER BY ~0~1 FETCH FIRST ~2 ROWS WITH TIES", key, direction_draw(query), count);
    select->sql = SQL(plan, "~0~1", select->sql, sql_feature(sql_optional(limit), FEATURE_LIMIT));
    select->limited = true;
}

/* The first row for each value of one output. */
static void keep_first_rows(struct query *query, struct select *select)
{
    struct plan *plan = query->plan;
    size_t key = below(query, select->n_outputs);
    struct sql *order = draw_total_order(query, select, key);
    select->sql->scope = ++plan->parts;
    struct sql *firsts =
        SQL(plan, "SELECT DISTINCT ON (~0) ~1 FROM (~2) AS d~3", sql_word(plan, select->outputs[key].name),
            select_output_names(plan, select), select->sql, order);
    firsts->scope = select->sql->scope;
    select->sql = sql_feature(firsts, FEATURE_DISTINCT);
}

/* By something that need not be an output, and so in no order that can be checked. */
static void add_loose_order(struct query *query, struct select *select, const struct scope *scope)
{
    struct scope own = scope_closed(query, scope);
    const struct value *value = values_pick(query, own.values, own.n_values, TYPE_NONE);
    if (!value)
        return;
    struct sql *key = chance(query, 50) ? value_read(query, value) : expression_over(query, &own, value);
    struct sql *order = SQL(query->plan, " ORDER BY ~0~1", key, direction_draw(query));
    select->sql = SQL(query->plan, "~0~1", select->sql, sql_feature(sql_optional(order), FEATURE_LIMIT));
}

static void add_order(struct query *query, struct select *select, struct select_request request,
                      const struct scope *scope)
{
    struct plan *plan = query->plan;
    if (!request.unlimited && tends_to_use(query, FEATURE_LIMIT, KNOB_LIMIT)) {
        if (plan->dialect->limits_with_ties && chance(query, 15))
            add_limit_with_ties(query, select);
        else
            add_limit(query, select, false);
    } else if (plan->dialect->keeps_first_rows && tends_to_use(query, FEATURE_DISTINCT, KNOB_DISTINCT) &&
               chance(query, 20)) {
        keep_first_rows(query, select);
    } else if (request.outermost && tends_to_use(query, FEATURE_LIMIT, KNOB_ORDER) && chance(query, 50)) {
        select->sql = SQL(plan, "~0~1", select->sql,
                          sql_feature(draw_total_order(query, select, below(query, select->n_outputs)), FEATURE_LIMIT));
        select->ordered = true;
    } else if (request.outermost && !select->compound && tends_to_use(query, FEATURE_LIMIT, KNOB_ORDER)) {
        add_loose_order(query, select, scope);
    }
}

/* Repeats the rows of `select` a few times, and counts the rounds in the output d. */
static struct sql *make_recursive(struct query *query, struct select *select, const char *name)
{
    struct plan *plan = query->plan;
    struct sql *names = select_output_names(plan, select);
    struct sql *word = word_draw(query, WORDS("UNION", "UNION ALL"));
    struct sql *body = SQL(plan, "SELECT 0 AS d, ~0 FROM (~1) AS r ~2 SELECT d + 1, ~0 FROM ~3 WHERE d < 2", names,
                           select->sql, word, sql_word(plan, name));
    ARENA_PUSH(plan->arena, select, outputs, ((struct value){TYPE_INT, .name = "d"}));
    select->rows *= 3;
    return body;
}

static struct sql *draw_with(struct query *query)
{
    struct plan *plan = query->plan;
    struct sql *tables = sql_list(plan, ", ");
    bool recursive = chance(query, 20);
    double budget = query->budget;
    query->budget = MIN(budget, 60);
    query->nesting++;
    do {
        const char *name = query_alias(query);
        struct select select = select_draw(query, NULL, (struct select_request){0});
        bool recurs = recursive && query->n_common == 0;
        struct sql *body = recurs ? make_recursive(query, &select, name) : select.sql;
        struct sql *kind = recurs ? NULL : word_draw(query, plan->dialect->cte_kinds);
        sql_append_optional(plan, tables, SQL(plan, "~0 AS ~1(~2)", sql_word(plan, name), kind, body));
        query->common[query->n_common++] = (struct common_table){name, select.outputs, select.n_outputs, select.rows};
    } while (query->n_common < G_N_ELEMENTS(query->common) && chance(query, 25));
    query->nesting--;
    query->budget = budget;
    query->tables_left = MAX(query->tables_left, 2);
    return sql_feature(sql_optional(SQL(plan, recursive ? "WITH RECURSIVE ~0 " : "WITH ~0 ", tables)), FEATURE_CTE);
}

struct select select_draw(struct query *query, const struct scope *outer, struct select_request request)
{
    struct plan *plan = query->plan;
    bool free = !request.plain && !request.grouped, rolled_up = query->rolls_up;
    struct sql *with = free && request.outermost && plan_uses(plan, FEATURE_CTE, 10) ? draw_with(query) : NULL;
    struct scope scope;
    bool windowless = query->windowless;
    query->windowless |= request.unlimited;
    query->rolls_up = false;
    struct select select = select_block_draw(query, outer, request, &scope);
    uint32_t id = ++plan->parts;
    /* MariaDB makes a derived table of part of a longer chain. */
    int most_arms = outer && !plan->dialect->correlates_derived_tables ? 2 : 3;
    for (int arms = 1; arms < most_arms && free && !request.one_row &&
                       tends_to_use(query, FEATURE_SET_OPERATIONS, KNOB_SET_OPERATION) &&
                       chance(query, arms > 1 || query->nesting > 1     ? 40
                                     : query->nesting || !select.joined ? 100
                                                                        : 20);
         arms++)
        add_arm(query, outer, &select, request, id);
    if (request.one_row && !select.single)
        add_limit(query, &select, true);
    else if (free && !request.one_row && (!query->rolls_up || plan->dialect->sorts_rollups))
        add_order(query, &select, request, &scope);
    query->rolls_up = rolled_up;
    query->windowless = windowless;
    if (with)
        select.sql = SQL(plan, "~0~1", with, select.sql);
    return select;
}

static const struct column_type *plain_column_type(const struct dialect *dialect, enum type type)
{
    for (size_t i = 0; i < dialect->n_column_types; i++)
        if (dialect->column_types[i].type == type && !dialect->column_types[i].reading)
            return &dialect->column_types[i];
    return NULL;
}

struct table *view_draw(struct plan *plan, const char *name)
{
    struct query query = {plan, EFFORT_CHECK, .budget = 60, .tables_left = 3,
                          .filter = {.shared = true, .logged = true}};
    query.taste = rng_next(plan->rng);
    query.outputs = FIRST_VIEW_OUTPUT;
    query.without_subquery_conditions = plan->dialect->garbles_view_subqueries;
    struct select select = select_draw(&query, NULL, (struct select_request){0});
    struct table *view = ARENA_NEW(plan->arena, struct table);
    *view = (struct table){arena_strdup(plan->arena, name), (uint32_t)select.rows + 1, .view = select.sql};
    for (size_t i = 0; i < select.n_outputs; i++) {
        struct column column = {select.outputs[i].name,
                                .type = plain_column_type(plan->dialect, select.outputs[i].type), .domain = 5};
        if (column.type)
            ARENA_PUSH(plan->arena, view, columns, column);
    }
    return view;
}
