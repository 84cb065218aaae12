/* A few rows that every worker adds to, in every way that SQL has. */
#include <inttypes.h>

#include "agent/workload/watched/watched.h"
#include "common/message.h"

enum { N_TABLES = 2, N_COUNTERS = 4, STEP = 100 };

static const char *const tables[N_TABLES] = {"counter_0", "counter_1"};

static void add_trigger(struct plan *plan, const char *table)
{
    if (!on_postgres(plan, 0)) {
        plan_sql(plan, "CREATE TRIGGER %1$s_touch BEFORE UPDATE ON %1$s FOR EACH ROW SET NEW.touches = OLD.touches + 1",
                 table);
        return;
    }
    plan_sql(plan, "CREATE OR REPLACE FUNCTION counter_touch() RETURNS trigger LANGUAGE plpgsql"
                   " AS 'BEGIN NEW.touches = OLD.touches + 1; RETURN NEW; END'");
    /* Before version 13 a partitioned table takes no BEFORE trigger. */
    const char *when =
        on_postgres(plan, 130000) || table == tables[0] ? rng_percent(plan->rng, 75) ? "BEFORE" : "AFTER" : "AFTER";
    plan_sql(plan, "CREATE TRIGGER touch %s UPDATE ON %s FOR EACH ROW EXECUTE FUNCTION counter_touch()", when, table);
}

static void schema(struct plan *plan)
{
    for (size_t i = 0; plan_has(plan, FEATURE_COUNTERS) && i < N_TABLES; i++) {
        create_table(plan, tables[i], "k integer PRIMARY KEY, n bigint NOT NULL, touches integer DEFAULT 0",
                     on_postgres(plan, 0) ? "" : " ENGINE=InnoDB",
                     i > 0 && plan_has(plan, FEATURE_PARTITIONS) ? (unsigned)rng_between(plan->rng, 2, 3) : 0);
        if (plan_uses(plan, FEATURE_INDEXES, 30))
            plan_sql(plan, "CREATE INDEX %1$s_n ON %1$s (n)", tables[i]);
        if (plan_uses(plan, FEATURE_TRIGGERS, 60))
            add_trigger(plan, tables[i]);
    }
}

static void load(struct plan *plan)
{
    for (size_t i = 0; plan_has(plan, FEATURE_COUNTERS) && i < N_TABLES; i++) {
        Increment *increment = MESSAGE_NEW(plan->arena, increment);
        const char *rows = NULL;
        increment->creates = true;
        for (int key = 0; key < N_COUNTERS; key++) {
            ARENA_PUSH(plan->arena, increment, keys, key);
            rows = joined(plan, rows, arena_printf(plan->arena, "(%d, 0)", key));
        }
        watch_table(plan, plan_sql(plan, "INSERT INTO %s (k, n) VALUES %s", tables[i], rows), tables[i])->increment =
            increment;
    }
}

static void teardown(struct plan *plan)
{
    for (size_t i = 0; plan_has(plan, FEATURE_COUNTERS) && i < N_TABLES; i++)
        drop_watched(plan, tables[i]);
}

/* One statement in the making. */
struct adding {
    struct plan *plan;
    const char *table;
    Increment *increment;
};

static void note_feature(const struct adding *adding, enum feature feature)
{
    ARENA_PUSH(adding->plan->arena, adding->increment, features, (char *)feature_infos[feature].name);
}

static bool uses(const struct adding *adding, enum feature feature, unsigned percent)
{
    bool used = plan_uses(adding->plan, feature, percent);
    if (used)
        note_feature(adding, feature);
    return used;
}

/* `format` takes a key and its amount. */
static const char *each_key(const struct adding *adding, const char *format, const char *separator)
{
    g_autoptr(GString) text = g_string_new("");
    for (size_t i = 0; i < adding->increment->n_keys; i++) {
        g_string_append(text, i ? separator : "");
        g_string_append_printf(text, format, (int)adding->increment->keys[i], (int)adding->increment->amounts[i]);
    }
    return arena_strdup(adding->plan->arena, text->str);
}

static const char *amount_by_key(const struct adding *adding, const char *key)
{
    if (adding->increment->n_keys == 1)
        return arena_printf(adding->plan->arena, "%" PRId64, adding->increment->amounts[0]);
    return arena_printf(adding->plan->arena, "CASE %s %s END", key, each_key(adding, "WHEN %d THEN %d", " "));
}

/* The table itself, whose keys then give the amounts. */
static const char *own_rows(const struct adding *adding)
{
    for (size_t i = 0; i < adding->increment->n_keys; i++)
        adding->increment->amounts[i] = STEP + adding->increment->keys[i];
    return arena_printf(adding->plan->arena, "SELECT k, %d + k AS d FROM %s WHERE k IN (%s)", STEP, adding->table,
                        each_key(adding, "%d", ", "));
}

static const char *constant_rows(const struct adding *adding)
{
    struct plan *plan = adding->plan;
    if (!on_postgres(plan, 0) || uses(adding, FEATURE_UNION_SOURCES, 40))
        return each_key(adding, "SELECT %d AS k, %d AS d", " UNION ALL ");
    if (uses(adding, FEATURE_VALUES_LISTS, 60))
        return arena_printf(plan->arena, "SELECT * FROM (VALUES %s) AS v(k, d)", each_key(adding, "(%d, %d)", ", "));
    if (uses(adding, FEATURE_SET_FUNCTIONS, 60))
        return arena_printf(plan->arena, "SELECT * FROM unnest(ARRAY[%s], ARRAY[%s]) AS v(k, d)",
                            each_key(adding, "%d", ", "), each_key(adding, "%1$d * 0 + %2$d", ", "));
    return own_rows(adding);
}

/* The rows (k, d) of `s`. MySQL reads the table that it writes only in a join. */
static const char *source(const struct adding *adding, bool join)
{
    static const char *const wrappers[] = {
        "(SELECT DISTINCT k, d FROM (%s) AS u) AS s", "(SELECT k, max(d) AS d FROM (%s) AS u GROUP BY k) AS s",
        "(WITH w AS (%s) SELECT k, d FROM w) AS s", "(SELECT k, d FROM (%s) AS u LIMIT 9) AS s"};
    struct plan *plan = adding->plan;
    if ((on_postgres(plan, 0) || join) && rng_percent(plan->rng, 10))
        return arena_printf(plan->arena, "(%s) AS s", own_rows(adding));
    const char *wrapper = rng_percent(plan->rng, 60) ? "(%s) AS s" : RNG_PICK(plan->rng, wrappers);
    return arena_printf(plan->arena, wrapper, constant_rows(adding));
}

static const char *by_update(const struct adding *adding)
{
    static const char *const tests[] = {"k = %d", "k = %d", "k = (SELECT %d)", "k + 0 = %d", "k IN (SELECT %d)"};
    struct plan *plan = adding->plan;
    return arena_printf(plan->arena, "UPDATE %s AS t SET n = n + %s WHERE %s", adding->table,
                        amount_by_key(adding, "k"), each_key(adding, RNG_PICK(plan->rng, tests), " OR "));
}

static const char *by_join(const struct adding *adding)
{
    struct plan *plan = adding->plan;
    return arena_printf(plan->arena,
                        on_postgres(plan, 0) ? "UPDATE %s AS t SET n = t.n + s.d FROM %s WHERE s.k = t.k"
                                             : "UPDATE %s AS t JOIN %s ON s.k = t.k SET t.n = t.n + s.d",
                        adding->table, source(adding, true));
}

static const char *by_subquery(const struct adding *adding)
{
    return arena_printf(
        adding->plan->arena,
        "UPDATE %1$s AS t SET n = n + (SELECT d FROM %2$s WHERE s.k = t.k) WHERE k IN (SELECT k FROM %2$s)",
        adding->table, source(adding, false));
}

static const char *by_upsert(const struct adding *adding)
{
    struct plan *plan = adding->plan;
    const struct spelling *spelling = spelling_of(plan);
    const char *rows = rng_percent(plan->rng, 60)
                           ? arena_printf(plan->arena, "VALUES %s", each_key(adding, "(%d, %d)", ", "))
                           : arena_printf(plan->arena, "SELECT k, d FROM %s", source(adding, false));
    const char *sum =
        arena_printf(plan->arena, "n = %s.n + %s", adding->table, arena_printf(plan->arena, spelling->proposed, "n"));
    return arena_printf(plan->arena, spelling->upsert, adding->table, "k, n", rows, sum);
}

static const char *by_merge(const struct adding *adding)
{
    static const char *const befores[] = {"", "", " WHEN MATCHED AND t.n < 0 THEN DELETE"};
    static const char *const afters[] = {"", " WHEN NOT MATCHED THEN DO NOTHING",
                                         " WHEN NOT MATCHED THEN INSERT (k, n) VALUES (s.k + 32, s.d)"};
    struct plan *plan = adding->plan;
    const char *from = source(adding, true);
    const char *before = RNG_PICK(plan->rng, befores);
    return arena_printf(plan->arena,
                        "MERGE INTO %s AS t USING %s ON t.k = s.k%s WHEN MATCHED THEN UPDATE SET n = t.n + s.d%s",
                        adding->table, from, before, RNG_PICK(plan->rng, afters));
}

/* Writes what it read under a row lock. */
static const char *by_locked_read(const struct adding *adding)
{
    adding->increment->returns_change = true;
    return arena_printf(adding->plan->arena,
                        "UPDATE %1$s AS t SET n = o.n + %2$s FROM (SELECT k, n FROM %1$s WHERE k IN (%3$s) ORDER BY k"
                        " FOR UPDATE) AS o WHERE o.k = t.k RETURNING t.k, o.n, t.n",
                        adding->table, amount_by_key(adding, "t.k"), each_key(adding, "%d", ", "));
}

static void add_once(struct plan *plan, const char *table, int64_t lowest)
{
    static const struct {
        const char *(*write)(const struct adding *adding);
        enum feature feature;
    } ways[] = {{by_update, FEATURE_NONE},   {by_join, FEATURE_DML_JOINS}, {by_subquery, FEATURE_SCALAR_SUBQUERIES},
                {by_upsert, FEATURE_UPSERT}, {by_merge, FEATURE_MERGE},    {by_locked_read, FEATURE_ROW_LOCKS}};
    uint32_t weights[] = {5, 6, 1, 3, on_postgres(plan, 150000) ? 6 : 0, on_postgres(plan, 0) ? 1 : 0};
    for (size_t i = 0; i < G_N_ELEMENTS(ways); i++)
        weights[i] *= plan_has(plan, ways[i].feature);
    struct adding adding = {plan, table, MESSAGE_NEW(plan->arena, increment)};
    for (int64_t key = lowest; key < N_COUNTERS && (key == lowest || rng_percent(plan->rng, 50)); key++) {
        ARENA_PUSH(plan->arena, adding.increment, keys, key);
        ARENA_PUSH(plan->arena, adding.increment, amounts, rng_between(plan->rng, 1, 999));
    }
    size_t way = rng_weighted(plan->rng, LIST_OF(weights));
    const char *sql = ways[way].write(&adding);
    if (ways[way].feature)
        note_feature(&adding, ways[way].feature);
    if (!adding.increment->returns_change && on_postgres(plan, 180000) && uses(&adding, FEATURE_RETURNING, 60)) {
        sql = arena_printf(plan->arena, "%s RETURNING new.k, old.n AS was, new.n", sql);
        adding.increment->returns_change = true;
    }
    if (on_postgres(plan, g_str_has_prefix(sql, "MERGE") ? 170000 : 0) && uses(&adding, FEATURE_CTE, 15))
        sql = arena_printf(plan->arena, "WITH c AS (%s%s) SELECT * FROM c", sql,
                           adding.increment->returns_change ? "" : " RETURNING 1");
    watch_table(plan, plan_sql(plan, "%s", sql), table)->increment = adding.increment;
}

static bool add(struct plan *plan)
{
    static const uint32_t level_odds[] = {
        [READ_UNCOMMITTED] = 1, [READ_COMMITTED] = 12, [REPEATABLE_READ] = 2, [SERIALIZABLE] = 1};
    if (!plan_has(plan, FEATURE_COUNTERS))
        return false;
    if (rng_percent(plan->rng, 50)) {
        const char *table = RNG_PICK(plan->rng, tables);
        add_once(plan, table, rng_below(plan->rng, N_COUNTERS - 1));
        return true;
    }
    begin_claiming(plan, (enum isolation)rng_weighted(plan->rng, LIST_OF(level_odds)));
    size_t first = rng_below(plan->rng, N_TABLES);
    for (size_t i = first; i < N_TABLES && (i == first || rng_percent(plan->rng, 50)); i++) {
        bool undone = plan_uses(plan, FEATURE_SAVEPOINTS, 10);
        if (undone)
            plan_control(plan, CONTROL__SAVEPOINT, "s");
        add_once(plan, tables[i], rng_below(plan->rng, N_COUNTERS - 1));
        if (undone)
            plan_control(plan, CONTROL__ROLLBACK_TO, "s");
    }
    end_transaction(plan);
    /* Others then queue up behind its locks, and find the row changed when they wake. */
    if (plan_uses(plan, FEATURE_HELD_TRANSACTIONS, 10))
        plan->script.operations[plan->script.n_operations - 1]->pause_ms = 2;
    return true;
}

static const struct action_kind actions[] = {{"counter_add", GROUP_LEDGER, 200, false, add}};

const struct module counter_module = {"counters", LIST_OF(actions), .schema = schema, .load = load,
                                      .teardown = teardown};
