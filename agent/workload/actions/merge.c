/* MERGE, and the same work as a writable CTE. */
#include "agent/workload/actions/compare.h"
#include "agent/workload/actions/write.h"
#include "common/message.h"

enum { MOST_MERGED = 8 };

/* A NULL condition is none. A clause is left out if its pieces are NULL. */
struct merge {
    struct target target;
    struct ids ids;
    struct sql *source; /* as s, with no id twice */
    struct sql *on;
    struct sql *skipped_if, *deleted_if, *updated_if, *inserted_if;
    struct sql *assignments;
    struct sql *columns, *row;
};

static void source_from_numbers(struct merge *merge, struct scope *scope)
{
    struct plan *plan = merge->target.plan;
    if (merge->ids.count == 1) {
        merge->source = sql_printf(plan, "(SELECT %u AS id) AS s", merge->ids.first);
    } else if (rng_percent(plan->rng, 50)) {
        struct sql *series = plan->dialect->series(plan, merge->ids.first, merge->ids.count);
        merge->source = SQL(plan, "(SELECT n AS id FROM ~0) AS s", series);
    } else {
        struct sql *rows = sql_list(plan, ", ");
        for (uint32_t i = 0; i < merge->ids.count; i++)
            sql_append_optional(plan, rows, sql_printf(plan, "(%u)", merge->ids.first + i));
        merge->source = SQL(plan, "(VALUES ~0) AS s (id)", rows);
    }
    ARENA_PUSH(plan->arena, scope, values, ((struct value){.type = TYPE_INT, .source = "s", .name = "id"}));
}

/* Returns what keeps the source's rows to the merge's ids, if the source itself does not. */
static struct sql *draw_source(struct merge *merge, struct scope *scope)
{
    struct plan *plan = merge->target.plan;
    const struct table *table = schema_pick(plan, (struct table_filter){.stored = true});
    if (!table || table->primary.n_columns != 1 || table->rows < merge->ids.first + merge->ids.count ||
        rng_percent(plan->rng, 30)) {
        source_from_numbers(merge, scope);
        return NULL;
    }
    scope_add_table(&merge->target.query, scope, table, "s");
    struct sql *name = table_name(plan, table), *among = ids_condition(plan, "s.id", merge->ids);
    if (table->rows <= 100 && rng_percent(plan->rng, 50)) {
        merge->source = SQL(plan, "~0 AS s", name);
        return among;
    }
    merge->source = SQL(plan, "(SELECT * FROM ~0 AS s WHERE ~1) AS s", name, among);
    return NULL;
}

static struct sql *maybe_predicate(struct merge *merge, const struct scope *scope, unsigned percent)
{
    return rng_percent(merge->target.plan->rng, percent) ? predicate_draw(&merge->target.query, scope, 1) : NULL;
}

static bool merge_draw(struct plan *plan, struct merge *merge, bool (*accept)(const struct table *))
{
    const struct table *table = plan_has(plan, FEATURE_MERGE) ? target_pick(plan, accept) : NULL;
    if (!table)
        return false;
    *merge = (struct merge){.target = target_new(plan, table)};
    merge->ids = ids_draw(plan, table, MOST_MERGED);
    struct scope *both = &merge->target.scope, source = scope_new(&merge->target.query, NULL);
    struct sql *among = draw_source(merge, &source);
    for (size_t i = 0; i < source.n_values; i++)
        ARENA_PUSH(plan->arena, both, values, source.values[i]);
    both->loops = source.loops = merge->ids.count;
    source.subqueries = both->subqueries;
    merge->on = SQL(plan, "~0.id = s.id~1", merge->target.name, among ? SQL(plan, " AND ~0", among) : NULL);

    merge->skipped_if = maybe_predicate(merge, both, 15);
    merge->deleted_if = maybe_predicate(merge, both, 30);
    if (rng_percent(plan->rng, 85)) {
        merge->updated_if = maybe_predicate(merge, both, 25);
        merge->assignments = target_assignments(&merge->target, ASSIGN_PLAIN);
    }
    if (!merge->assignments || rng_percent(plan->rng, 80)) {
        merge->inserted_if = among ? among : maybe_predicate(merge, &source, 15);
        merge->columns = table_insert_columns(plan, table);
        merge->row = table_row_from(plan, table, sql_word(plan, "s.id"));
    }
    return true;
}

static struct sql *and_also(struct plan *plan, struct sql *condition)
{
    return condition ? SQL(plan, " AND ~0", condition) : NULL;
}

static struct sql *clauses_of(const struct merge *merge)
{
    struct plan *plan = merge->target.plan;
    struct sql *clauses = sql_list(plan, " ");
    if (merge->skipped_if)
        sql_append(plan, clauses, SQL(plan, "WHEN MATCHED AND ~0 THEN DO NOTHING", merge->skipped_if));
    if (merge->deleted_if)
        sql_append(plan, clauses, SQL(plan, "WHEN MATCHED AND ~0 THEN DELETE", merge->deleted_if));
    if (merge->assignments)
        sql_append(
            plan, clauses,
            SQL(plan, "WHEN MATCHED~0 THEN UPDATE SET ~1", and_also(plan, merge->updated_if), merge->assignments));
    if (merge->row)
        sql_append(plan, clauses,
                   SQL(plan, "WHEN NOT MATCHED~0 THEN INSERT ~1 VALUES (~2)", and_also(plan, merge->inserted_if),
                       merge->columns, merge->row));
    return clauses;
}

static struct sql *merge_statement(const struct merge *merge, struct sql *clauses, struct sql *returning)
{
    return sql_feature(SQL(merge->target.plan, "MERGE INTO ~0 USING ~1 ON ~2 ~3~4", merge->target.name, merge->source,
                           merge->on, clauses, returning),
                       FEATURE_MERGE);
}

static struct sql *by_source_clause(struct plan *plan, const struct table *table)
{
    struct target alone = target_new(plan, table);
    struct sql *among = target_among(&alone, ids_draw(plan, table, 3));
    struct sql *action = rng_percent(plan->rng, 30)
                             ? sql_word(plan, "DELETE")
                             : SQL(plan, "UPDATE SET ~0", target_assignments(&alone, ASSIGN_PLAIN));
    return SQL(plan, "WHEN NOT MATCHED BY SOURCE AND ~0 THEN ~1", among, action);
}

bool write_merge(struct plan *plan)
{
    struct merge merge;
    if (!merge_draw(plan, &merge, table_is_assignable))
        return false;
    const struct table *table = merge.target.table;
    struct sql *clauses = clauses_of(&merge), *returning = NULL;
    if (plan->dialect->merges_by_source) {
        if (table->rows <= SMALL_TABLE_ROWS && rng_percent(plan->rng, 30))
            sql_append(plan, clauses, by_source_clause(plan, table));
        returning = target_returning(&merge.target);
        if (returning)
            returning = sql_optional(SQL(plan, "~0, merge_action()", returning));
    }
    for (size_t i = 0; i < clauses->n_children; i++)
        sql_optional(clauses->children[i]);
    plan_statement(plan, merge_statement(&merge, clauses, returning));
    return true;
}

static struct sql *and_not(struct plan *plan, struct sql *condition)
{
    return condition ? SQL(plan, " AND (~0) IS NOT TRUE", condition) : NULL;
}

/* Every part of a writable CTE sees the rows as they were, just as every clause of a MERGE does. */
static struct sql *as_cte(const struct merge *merge)
{
    struct plan *plan = merge->target.plan;
    struct sql *name = merge->target.name, *parts = sql_list(plan, ", ");
    struct sql *matched = SQL(plan, "~0~1", merge->on, and_not(plan, merge->skipped_if));
    if (merge->deleted_if)
        sql_append(plan, parts,
                   SQL(plan, "deleted AS (DELETE FROM ~0 USING ~1 WHERE ~2 AND ~3)", name, merge->source, matched,
                       merge->deleted_if));
    if (merge->assignments)
        sql_append(plan, parts,
                   SQL(plan, "updated AS (UPDATE ~0 SET ~1 FROM ~2 WHERE ~3~4~5)", name, merge->assignments,
                       merge->source, matched, and_not(plan, merge->deleted_if), and_also(plan, merge->updated_if)));
    if (merge->row)
        sql_append(
            plan, parts,
            SQL(plan,
                "inserted AS (INSERT INTO ~0 ~1 SELECT ~2 FROM ~3 WHERE NOT EXISTS (SELECT 1 FROM ~0 WHERE ~4)~5)",
                name, merge->columns, merge->row, merge->source, merge->on, and_also(plan, merge->inserted_if)));
    return SQL(plan, "WITH ~0 SELECT 1", parts);
}

static void add_side(struct plan *plan, Comparison *comparison, const char *check, struct sql *write, struct sql *query)
{
    Side *side = comparison_add(plan, comparison, check, sql_print(plan, query, REWRITE_NONE));
    ARENA_PUSH(plan->arena, side, before, sql_print(plan, write, REWRITE_NONE));
}

bool compare_merge(struct plan *plan)
{
    struct merge merge;
    if (!plan->dialect->writable_ctes || !merge_draw(plan, &merge, table_is_assignable))
        return false;
    struct sql *columns = table_insert_columns(plan, merge.target.table)->children[0];
    struct sql *contents =
        SQL(plan, "SELECT ~0 FROM ~1 WHERE ~2", columns, merge.target.name, ids_condition(plan, "id", merge.ids));
    Comparison *comparison = plan_comparison(plan);
    comparison->writes = true;
    add_side(plan, comparison, "", as_cte(&merge), contents);
    add_side(plan, comparison, "merge", merge_statement(&merge, clauses_of(&merge), NULL), contents);
    return true;
}
