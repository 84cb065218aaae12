#include "agent/workload/schema/schema.h"

#include "agent/workload/query/query.h"
#include "common/suggest.h"

enum { MOST_ROWS = 1000000, MOST_TRANSACTION_SIZE = 10000 };
/* In a thousand: how often a worker takes any shared table, and not one of its own team's. */
enum { STRAY_PERMILLE = 10 };
enum { FEWEST_TEAM_TABLES = 4, MOST_TEAM_TABLES = 7 };

static const char kind_letters[OBJECT_KIND_COUNT + 1] = "tvcikgp";

static bool validate_bounds(const Bounds *bounds, const char *what, uint32_t least, uint32_t most, struct error *err)
{
    if (bounds && (MAX(bounds->min, bounds->max) < least || bounds->min > most || bounds->max > most))
        return error_about(err, bounds, "%s must lie between %u and %u", what, least, most);
    if (bounds && bounds->max && bounds->max < bounds->min)
        return error_about(err, bounds, "the max of %s is below its min", what);
    return true;
}

bool shape_validate(const Shape *shape, struct error *err)
{
    if (shape->commit_percent && shape->commit_percent->value > 100)
        return error_about(err, shape, "commit_percent is above 100");
    for (size_t i = 0; i < shape->n_engines; i++)
        if (!g_regex_match_simple("^[A-Za-z_][A-Za-z0-9_]*\\z", shape->engines[i], 0, 0))
            return error_about(err, shape->engines[i], "\"%s\" is not the name of an engine", shape->engines[i]);
    return validate_bounds(shape->tables, "tables", 1, MOST_SHARED_TABLES, err) &&
           validate_bounds(shape->rows, "rows", 0, MOST_ROWS, err) &&
           validate_bounds(shape->transaction_size, "transaction_size", 1, MOST_TRANSACTION_SIZE, err) &&
           features_validate(shape->focus, shape->n_focus, err) &&
           features_validate(shape->without, shape->n_without, err);
}

uint32_t plan_draw_within(struct plan *plan, const Bounds *bounds, uint32_t least, uint32_t most)
{
    if (bounds)
        return (uint32_t)rng_between(plan->rng, bounds->min, MAX(bounds->min, bounds->max));
    return (uint32_t)rng_between(plan->rng, least, most);
}

struct owner *plan_owner(const struct plan *plan)
{
    return &((struct schema *)plan->state)->owners[plan->worker];
}

void owner_new_name(struct plan *plan, enum object_kind kind, char name[NAME_SIZE])
{
    g_snprintf(name, NAME_SIZE, "w%zu_%c%u", plan->worker, kind_letters[kind], ++plan_owner(plan)->named[kind]);
}

static bool passes(const struct plan *plan, const struct table *table, const struct table_filter *filter)
{
    bool on_replica = plan->running && plan->workload->workers[plan->worker].read_only;
    if (!table || table == filter->except || (table->unlogged && (filter->logged || on_replica)))
        return false;
    return !(table->view && (filter->written || filter->stored)) && !(table->empty && filter->written);
}

static bool is_of_other_team(const struct plan *plan, size_t position)
{
    const struct schema *schema = plan->state;
    size_t team = position / schema->team_tables;
    return team < schema->n_teams && team != plan->worker % schema->n_teams;
}

const struct table *schema_pick(struct plan *plan, struct table_filter filter)
{
    const struct schema *schema = plan->state;
    const struct table *fitting[MOST_SHARED_TABLES + MOST_OWNED_TABLES + 2], *smallest = NULL;
    size_t count = 0;
    size_t n_owned = plan->running && !filter.shared ? MOST_OWNED_TABLES : 0;
    bool keeps_to_team = plan->running && schema->n_teams > 1 && rng_below(plan->rng, 1000) >= STRAY_PERMILLE;
    for (size_t i = 0; i < schema->n_tables + n_owned; i++) {
        const struct table *table =
            i < schema->n_tables ? schema->tables[i] : plan_owner(plan)->tables[i - schema->n_tables].table;
        if ((keeps_to_team && is_of_other_team(plan, i)) || !passes(plan, table, &filter))
            continue;
        if (!table->empty && (!smallest || table->rows < smallest->rows))
            smallest = table;
        /* An empty table makes most joins empty, so it is seldom taken. */
        if (table->empty ? rng_percent(plan->rng, 25) : filter.most_rows == 0 || table->rows <= filter.most_rows)
            fitting[count++] = table;
    }
    return count && (count > 1 || !fitting[0]->empty) ? fitting[rng_below(plan->rng, count)] : smallest;
}

const struct table *schema_pick_small(struct plan *plan)
{
    double most_rows = rng_percent(plan->rng, 5) ? 0 : SMALL_TABLE_ROWS;
    return schema_pick(plan, (struct table_filter){.most_rows = most_rows, .stored = true});
}

/* The first two tables are tiny, so that any query can afford them. */
static uint32_t draw_rows(struct plan *plan, size_t position, bool may_be_big)
{
    const Bounds *bounds = plan->shape->rows;
    if (position < 2)
        return plan_draw_within(plan, bounds, 3, 6 + 6 * (uint32_t)position);
    if (may_be_big && plan_has(plan, FEATURE_BIG_TABLES))
        return plan_draw_within(plan, bounds, 5000, rng_percent(plan->rng, 10) ? 200000 : 25000);
    if (!bounds && rng_percent(plan->rng, 7))
        return 0;
    if (plan_has(plan, FEATURE_TINY_TABLES))
        return plan_draw_within(plan, bounds, 3, 12);
    return position % 2 ? plan_draw_within(plan, bounds, 100, 1200) : plan_draw_within(plan, bounds, 10, 60);
}

void *schema_begin(struct plan *plan)
{
    struct schema *schema = plan->state = ARENA_NEW(plan->keep, struct schema);
    plan->parts = 1U << 24; /* apart from those of the actions that print these trees */
    schema->n_owners = plan->workload->n_workers;
    schema->owners = ARENA_ARRAY(plan->keep, struct owner, schema->n_owners);
    schema->n_teams =
        plan->shape->tables ? 1 : MIN(workload_teams(plan->workload), MOST_SHARED_TABLES / MOST_TEAM_TABLES);
    schema->team_tables = plan_draw_within(plan, plan->shape->tables, FEWEST_TEAM_TABLES, MOST_TEAM_TABLES);
    schema->team_tables = MAX(schema->team_tables, 1);
    for (size_t i = 0; i < schema->n_teams * schema->team_tables; i++) {
        size_t position = i % schema->team_tables;
        struct table_request request = {.name = arena_printf(plan->keep, "t%zu", i),
                                        .rows = draw_rows(plan, position, i + 1 == schema->team_tables)};
        request.parent = position > 0 ? schema->tables[i - position + rng_below(plan->rng, position)] : NULL;
        /* A delete from a much smaller parent would empty its child. */
        if (request.parent && request.rows > 4 * request.parent->rows)
            request.parent = NULL;
        struct table *table = table_draw(plan, &request);
        table->unlogged &= position > 0; /* a replica needs one that it can read */
        ARENA_PUSH(plan->keep, schema, tables, table);
    }
    for (int i = 0; i < 2 && plan_uses(plan, FEATURE_VIEWS, 80); i++)
        ARENA_PUSH(plan->keep, schema, tables, view_draw(plan, arena_printf(plan->keep, "v%d", i)));
    return schema;
}

void schema_create(struct plan *plan)
{
    const struct schema *schema = plan->state;
    plan->dialect->prelude(plan);
    for (size_t i = 0; i < schema->n_tables; i++)
        table_create(plan, schema->tables[i]);
}

void schema_load(struct plan *plan)
{
    const struct schema *schema = plan->state;
    for (size_t i = 0; i < schema->n_tables; i++) {
        const struct table *table = schema->tables[i];
        table_load(plan, table);
        if (!table->view && plan_uses(plan, FEATURE_STATISTICS, 85))
            plan->dialect->analyze(plan, table);
    }
}

static void count_faults(struct plan *plan, const struct table *table, const char *check, struct sql *condition)
{
    Operation *operation = plan_operation(plan);
    struct sql *query = SQL(plan, "SELECT count(*) FROM ~0 AS c WHERE ~1", sql_word(plan, table->name), condition);
    operation->statement = sql_print(plan, query, REWRITE_NONE);
    operation->statement->n_parts = 0; /* a smaller condition would be another question */
    operation->counts_faults = true;
    operation->check = (char *)check;
}

void schema_verify(struct plan *plan)
{
    const struct schema *schema = plan->state;
    for (size_t i = 0; i < schema->n_tables; i++) {
        const struct table *table = schema->tables[i];
        for (size_t j = 0; j < table->n_columns && !table->unlogged; j++) {
            const struct column *column = &table->columns[j];
            if (column->parent)
                count_faults(plan, table, "foreign_keys",
                             sql_printf(plan,
                                        "c.%s IS NOT NULL AND NOT EXISTS (SELECT 1 FROM %s AS p WHERE p.id = c.%s)",
                                        column->name, column->parent->name, column->name));
            if (column->generation)
                count_faults(plan, table, "generated_columns",
                             SQL(plan, "NOT ~0",
                                 SQL(plan, plan->dialect->same, sql_word(plan, column->name),
                                     SQL(plan, "(~0)", column->generation))));
        }
    }
}

/* Every name that was handed out, since a DROP or a RENAME may have been given up. */
static void append_owned(struct plan *plan, struct sql *list, enum object_kind kind)
{
    const struct schema *schema = plan->state;
    for (size_t worker = 0; worker < schema->n_owners; worker++)
        for (uint32_t i = 1; i <= schema->owners[worker].named[kind]; i++)
            sql_append(plan, list, sql_printf(plan, "w%zu_%c%u", worker, kind_letters[kind], i));
}

void schema_teardown(struct plan *plan)
{
    const struct schema *schema = plan->state;
    struct sql *views = sql_list(plan, ", "), *tables = sql_list(plan, ", ");
    append_owned(plan, views, OBJECT_VIEW);
    append_owned(plan, tables, OBJECT_TABLE);
    for (size_t i = schema->n_tables; i-- > 0;)
        sql_append(plan, schema->tables[i]->view ? views : tables, sql_word(plan, schema->tables[i]->name));
    struct sql *cascade = sql_word(plan, plan->dialect->cascade);
    if (views->n_children)
        plan_statement(plan, SQL(plan, "DROP VIEW IF EXISTS ~0~1", views, cascade));
    plan_statement(plan, SQL(plan, "DROP TABLE IF EXISTS ~0, x0, x1~1", tables, cascade));
}

void schema_end(void *state)
{
    const struct schema *schema = state;
    for (size_t worker = 0; worker < schema->n_owners; worker++)
        for (size_t i = 0; i < MOST_OWNED_TABLES; i++)
            arena_free(schema->owners[worker].tables[i].arena);
}
