/* PostgreSQL's syntax for queries, writes and transactions. */
#include "agent/workload/postgres/postgres.h"

bool postgres_since(const struct plan *plan, uint32_t major)
{
    return plan->server->version >= major * 10000;
}

bool postgres_can(const struct plan *plan, const char *capability)
{
    return gate_open(&(struct gate){.capability = capability}, plan->server);
}

struct sql *postgres_clause(struct sql *clause, enum feature feature)
{
    return sql_feature(sql_optional(clause), feature);
}

struct sql *postgres_block(struct plan *plan, struct sql *statements)
{
    return SQL(plan, "DO $$BEGIN ~0; END$$", statements);
}

bool postgres_may_run_concurrently(const struct plan *plan, const struct table *table)
{
    return plan_has(plan, FEATURE_CONCURRENT_INDEX) && !plan->in_transaction && !table->temporary;
}

static Operation *begin_at(struct plan *plan, const char *isolation)
{
    return plan_sql(plan, "BEGIN ISOLATION LEVEL %s", isolation);
}

static void two_phase(struct plan *plan, const char *id, bool commit, void (*body)(struct plan *plan))
{
    const char *label = arena_strdup(plan->arena, id);
    plan_labelled(plan_begin(plan, SESSION_ISOLATION), CONTROL__BEGIN, label);
    body(plan);
    Operation *prepare = plan_sql(plan, "PREPARE TRANSACTION '%s'", id);
    plan_labelled(prepare, CONTROL__PREPARE, label);
    plan_allows(plan, prepare, "0A000"); /* the transaction used a temporary table */
    plan->in_transaction = false;
    plan_labelled(plan_sql(plan, "%s PREPARED '%s'", commit ? "COMMIT" : "ROLLBACK", id),
                  commit ? CONTROL__COMMIT_PREPARED : CONTROL__ROLLBACK_PREPARED, label);
}

static struct sql *prepare(struct plan *plan, struct sql *name, struct sql *query, const struct sql *arguments,
                           struct sql **execute)
{
    struct sql *types = sql_list(plan, ", "), *values = sql_list(plan, ", ");
    for (size_t i = 0; i < arguments->n_children; i++) {
        struct sql *value = arguments->children[i];
        bool wide = value->type == TYPE_INT && !value->small;
        sql_append(plan, types, sql_word(plan, wide ? "bigint" : plan->dialect->types[value->type].name));
        sql_append(plan, values, value);
    }
    bool any = arguments->n_children > 0;
    *execute = SQL(plan, any ? "EXECUTE ~0 (~1)" : "EXECUTE ~0", name, values);
    return SQL(plan, any ? "PREPARE ~0 (~1) AS ~2" : "PREPARE ~0 AS ~2", name, types, query);
}

static void fetch(struct plan *plan, const char *cursor, bool scrolls)
{
    static const char *const forward[] = {"FETCH NEXT", "FETCH 3", "MOVE 2", "FETCH 50"};
    static const char *const anywhere[] = {"FETCH BACKWARD 2", "FETCH LAST", "FETCH FIRST", "MOVE ABSOLUTE 3",
                                           "MOVE BACKWARD ALL"};
    for (uint32_t left = 1 + rng_below(plan->rng, 3); left > 0; left--) {
        bool jumps = scrolls && rng_percent(plan->rng, 60);
        plan_need(plan, cursor);
        plan_sql(plan, "%s FROM %s", jumps ? RNG_PICK(plan->rng, anywhere) : RNG_PICK(plan->rng, forward), cursor);
    }
}

static bool cursor(struct plan *plan)
{
    if (!plan_has(plan, FEATURE_CURSORS))
        return false;
    const char *name = arena_printf(plan->arena, "w%zu_cursor_%u", plan->worker, ++plan_owner(plan)->serial);
    bool opens = !plan->in_transaction, scrolls = rng_percent(plan->rng, 50);
    bool holds = opens && rng_percent(plan->rng, 25);
    if (opens)
        plan_begin(plan, SESSION_ISOLATION);
    struct query query = query_new(plan, EFFORT_LIGHT);
    struct select select = select_draw(&query, NULL, (struct select_request){.outermost = true});
    struct sql *head =
        sql_printf(plan, "DECLARE %s %s CURSOR%s", name, scrolls ? "SCROLL" : "NO SCROLL", holds ? " WITH HOLD" : "");
    struct sql *declare = SQL(plan, "~0 FOR ~1", sql_feature(head, FEATURE_CURSORS), select.sql);
    plan_makes(plan, plan_statement(plan, declare), name);
    fetch(plan, name, scrolls);
    if (holds) {
        plan_control(plan, CONTROL__COMMIT, NULL);
        fetch(plan, name, scrolls);
    }
    plan_need(plan, name);
    plan_drops(plan, plan_sql(plan, "CLOSE %s", name), name);
    if (opens && !holds)
        plan_control(plan, CONTROL__COMMIT, NULL);
    return true;
}

static struct sql *series(struct plan *plan, uint32_t first, uint32_t count)
{
    struct sql *start = sql_printf(plan, "%u", first);
    return SQL(plan, "generate_series(~0, ~0 + ~1 - 1) AS s (n)", start, sql_count(plan, count));
}

static const char *const nulls_order[] = {"NULLS FIRST", "NULLS LAST", NULL};
static const char *const frame_units[] = {"ROWS", "RANGE", "GROUPS", NULL};
static const char *const frame_exclusions[] = {"EXCLUDE CURRENT ROW", "EXCLUDE GROUP", "EXCLUDE TIES", NULL};
static const char *const groupings[] = {"ROLLUP (~0)",        "ROLLUP (~0)", "CUBE (~0)", "GROUPING SETS ((~0), ())",
                                        "GROUPING SETS (~0)", NULL};
static const char *const set_operators[] = {"UNION ALL", "UNION ALL",     "UNION",      "UNION", "INTERSECT",
                                            "EXCEPT",    "INTERSECT ALL", "EXCEPT ALL", NULL};
static const char *const cte_kinds[] = {"", "MATERIALIZED", "NOT MATERIALIZED", NULL};
static const char *const row_locks[] = {"FOR UPDATE",    "FOR NO KEY UPDATE",      "FOR SHARE",
                                        "FOR KEY SHARE", "FOR UPDATE SKIP LOCKED", NULL};
static const char *const explains[] = {"EXPLAIN (VERBOSE)", "EXPLAIN (VERBOSE)",
                                       "EXPLAIN (ANALYZE, VERBOSE, BUFFERS, FORMAT JSON)", NULL};
static const char *const whole_row_tests[] = {"(~0 IS NULL)", "(~0 IS NOT NULL)", "(~0 IS DISTINCT FROM NULL)", NULL};
static const char *const whole_samples[] = {" TABLESAMPLE BERNOULLI (100)", " TABLESAMPLE SYSTEM (100) REPEATABLE (1)",
                                            NULL};
static const char *const join_words[] = {"JOIN", NULL};
static const char *const generic_plans[] = {"plan_cache_mode", "force_generic_plan", NULL};
static const char *const stored_only[] = {"STORED", NULL};
static const char *const stored_and_virtual[] = {"STORED", "VIRTUAL", NULL};

struct dialect postgres_dialect(const ServerInfo *server)
{
    struct dialect dialect = {
        .lacks = {[FEATURE_UNSIGNED] = true,
                  [FEATURE_HINTS] = true,
                  [FEATURE_TABLESPACES] = true,
                  [FEATURE_ENCRYPTION] = true,
                  [FEATURE_MERGE] = server->version < 150000},

        .late_value = "late(~0)",
        .small_integer = "(~0 % 100)",
        .same = "(~0 IS NOT DISTINCT FROM ~1)",
        .fence = "~0 OFFSET 0",
        .filter = " FILTER (WHERE ~0)",
        .nulls_order = nulls_order,
        .frame_units = frame_units,
        .frame_exclusions = frame_exclusions,
        .groupings = groupings,
        .grouping_function = "GROUPING(~0)",
        .set_operators = set_operators,
        .cte_kinds = cte_kinds,
        .row_locks = row_locks,
        .join_words = join_words,
        .whole_samples = whole_samples,
        .explains = explains,
        .whole_row_tests = whole_row_tests,
        .values_list = "(VALUES ~0) AS ~1 (n, m)",
        .values_row = "(~0, ~1)",
        .values_joiner = ", ",
        .parameter = "$~0",
        .generic_plans = generic_plans,
        .unknown_prepared_error = "26000",
        .groups_by_expressions = true,
        .refuses_loose_grouping = true,
        .correlates_derived_tables = true,
        .sorts_rollups = true,
        .names_joined_columns = server->version >= 140000,
        .limits_with_ties = server->version >= 130000,
        .keeps_first_rows = true,
        .limits_in_subqueries = true,
        .frames_any_window = true,

        .insert_ignoring = "INSERT INTO ~0 ~1 ON CONFLICT DO NOTHING",
        .upsert = "~0 ON CONFLICT (~1) DO UPDATE SET ~2 WHERE ~3",
        .proposed = "excluded.~0",
        .assigned = "~1",
        .update_join = "UPDATE ~0 SET ~1 FROM ~2 WHERE ~3",
        .delete_join = "DELETE FROM ~0 USING ~1 WHERE ~2",
        .reads_target = true,
        .writes_from_snapshot = true,
        .assigns_rows = true,
        .returns_from_update = true,
        .returns_old_and_new = server->version >= 180000,
        .writable_ctes = true,
        .merges_by_source = server->version >= 170000,

        .identity = " GENERATED BY DEFAULT AS IDENTITY",
        .generated_kinds = server->version >= 180000 ? stored_and_virtual : stored_only,
        .drop_check = "DROP CONSTRAINT ~0",
        .drop_temporary = "DROP TABLE IF EXISTS ~0",
        .rename_table = "ALTER TABLE ~0 RENAME TO ~1",
        .cascade = " CASCADE",
        .sets_default_on_delete = true,
        .refuses_generated_text = true,
        .generates_from_foreign_keys = true,

        .begin_at = begin_at,
        .two_phase = two_phase,
        .prepare = prepare,
        .cursor = cursor,
        .series = series,
    };
    postgres_add_types(&dialect);
    postgres_add_functions(&dialect);
    postgres_add_tables(&dialect);
    postgres_add_partitions(&dialect);
    postgres_add_indexes(&dialect);
    postgres_add_maintenance(&dialect);
    return dialect;
}
