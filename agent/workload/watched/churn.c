/* A shared table that never changes its shape, and whose rows change all the time, a few of them most. Snapshots of it
 * must stand still, and an index that was built meanwhile must be whole. */
#include "agent/workload/watched/watched.h"

/* Every LASTING-th key is never deleted. Those below ACCOUNTS_END hold balances that add up to 0. */
enum { LASTING = 4, ACCOUNTS_END = 40, N_GROUPS = 50 };

struct churn {
    int rows; /* 0 if the epoch has no such table */
    int first_hot, n_hot;
    int padding;
    unsigned builds;
};

/* Only a build that takes a while meets many writes. Other mixes have better uses for the time. */
static bool wants_long_builds(const struct plan *plan)
{
    return plan_has(plan, FEATURE_CONCURRENT_INDEX) && plan->workload->n_workers &&
           g_ascii_strcasecmp(plan->workload->workers[0].group->actions, "isolation") == 0;
}

static void *begin(struct plan *plan)
{
    static const int sizes[] = {100, 1000, 6000, 30000};
    static const uint32_t odds[2][4] = {{55, 33, 10, 2}, {30, 25, 30, 15}};
    struct churn *churn = ARENA_NEW(plan->keep, struct churn);
    if (!plan_has(plan, FEATURE_SNAPSHOTS))
        return churn;
    churn->rows = sizes[rng_weighted(plan->rng, LIST_OF(odds[wants_long_builds(plan)]))];
    churn->n_hot = (int)rng_between(plan->rng, 1, 6);
    int last_place = churn->rows / LASTING - churn->n_hot;
    const int places[] = {0, last_place / 2, last_place, last_place};
    churn->first_hot = LASTING * RNG_PICK(plan->rng, places);
    churn->padding = (int)rng_between(plan->rng, 1, 250);
    return churn;
}

static void schema(struct plan *plan)
{
    if (!((const struct churn *)plan->state)->rows)
        return;
    const char *options = !on_postgres(plan, 0)        ? " ENGINE=InnoDB"
                          : rng_percent(plan->rng, 60) ? " WITH (fillfactor = 80)"
                                                       : "";
    create_table(plan, "churn", "k integer PRIMARY KEY, g integer, n integer, balance integer, pad varchar(255)",
                 options, 0);
    plan_sql(plan, "CREATE INDEX churn_g ON churn (g)");
}

static void insert_rows(struct plan *plan, int first, int count)
{
    const struct spelling *spelling = spelling_of(plan);
    const char *rows = arena_printf(plan->arena, "SELECT s.k, s.k %% %d, 0, 0, repeat('p', %d) FROM %s", N_GROUPS,
                                    ((const struct churn *)plan->state)->padding,
                                    arena_printf(plan->arena, spelling->series, first, 1, count));
    plan_sql(plan, spelling->insert_missing, "churn", "k, g, n, balance, pad", rows);
}

static void load(struct plan *plan)
{
    const struct churn *churn = plan->state;
    if (churn->rows)
        insert_rows(plan, 0, churn->rows);
}

static void teardown(struct plan *plan)
{
    if (((const struct churn *)plan->state)->rows)
        drop_watched(plan, "churn");
}

/* Mostly near the hot rows, where readers look too. */
static int draw_key(struct plan *plan)
{
    const struct churn *churn = plan->state;
    if (rng_percent(plan->rng, 20))
        return (int)rng_below(plan->rng, (size_t)churn->rows);
    int key = churn->first_hot + (int)rng_between(plan->rng, -30, 30);
    return CLAMP(key, 0, churn->rows - 1);
}

static bool update_hot_rows(struct plan *plan)
{
    const struct churn *churn = plan->state;
    for (int64_t i = churn->rows ? rng_between(plan->rng, 1, 8) : 0; i > 0; i--)
        plan_sql(plan, "UPDATE churn SET n = n + 1 WHERE k = %d",
                 churn->first_hot + LASTING * (int)rng_below(plan->rng, (size_t)churn->n_hot));
    return churn->rows;
}

static void transfer(struct plan *plan)
{
    int from = LASTING * (int)rng_below(plan->rng, ACCOUNTS_END / LASTING - 1);
    int to = LASTING * (int)rng_between(plan->rng, from / LASTING + 1, ACCOUNTS_END / LASTING - 1);
    plan_sql(
        plan,
        "UPDATE churn SET balance = balance + CASE k WHEN %1$d THEN %3$d ELSE 0 - %3$d END WHERE k IN (%1$d, %2$d)",
        from, to, (int)rng_between(plan->rng, 1, 99));
}

static bool change_rows(struct plan *plan)
{
    if (!((const struct churn *)plan->state)->rows)
        return false;
    /* Rows among the accounts come only with the load, so that a transfer finds both of its rows or neither. */
    int first = draw_key(plan);
    first = MAX(first, ACCOUNTS_END);
    int count = (int)rng_between(plan->rng, 1, 20);
    switch (rng_below(plan->rng, 4)) {
    case 0:
        plan_sql(plan, "DELETE FROM churn WHERE k BETWEEN %d AND %d AND k %% %d <> 0", first, first + count, LASTING);
        break;
    case 1:
        insert_rows(plan, first, count + 10);
        break;
    case 2:
        plan_sql(plan, "UPDATE churn SET g = %u WHERE k BETWEEN %d AND %d", rng_below(plan->rng, N_GROUPS), first,
                 first + count / 4);
        break;
    default:
        transfer(plan);
    }
    return true;
}

struct question {
    const char *outputs;
    const char *column;
    int low, high;
};

static void ask(struct plan *plan, const struct question *question)
{
    static const char *const scans[] = {"seqscan", "indexscan", "indexonlyscan", "bitmapscan"};
    static const char *const hints[] = {"", " FORCE INDEX (PRIMARY)", " FORCE INDEX (churn_g)"};
    bool small = ((const struct churn *)plan->state)->rows <= 1000;
    const char *hint = "";
    if (on_postgres(plan, 0) && rng_percent(plan->rng, 60))
        plan_sql(plan, "SET LOCAL enable_%s = off",
                 scans[small ? rng_below(plan->rng, 4) : rng_below(plan->rng, 2) * 3]);
    else if (!on_postgres(plan, 0) && small)
        hint = RNG_PICK(plan->rng, hints);
    Operation *query =
        plan_sql(plan, "SELECT %s FROM churn%s WHERE %s%s BETWEEN %d AND %d", question->outputs, hint, question->column,
                 small && rng_percent(plan->rng, 15) ? " + 0" : "", question->low, question->high);
    watch_table(plan, query, "churn")->question = arena_printf(
        plan->arena, "%s where %s is %d to %d", question->outputs, question->column, question->low, question->high);
}

static void ask_balance(struct plan *plan)
{
    watch_table(plan, plan_sql(plan, "SELECT 0"), "churn")->question = "balance";
    watch_table(plan, plan_sql(plan, "SELECT coalesce(sum(balance), 0) FROM churn WHERE k < %d", ACCOUNTS_END), "churn")
        ->question = "balance";
}

static struct question draw_question(struct plan *plan)
{
    static const char *const outputs[] = {"k, g, n, balance", "k, g", "count(*)", "count(*), sum(n), sum(g)"};
    struct question question = {.outputs = RNG_PICK(plan->rng, outputs), .column = "k"};
    if (((const struct churn *)plan->state)->rows <= 6000 && rng_percent(plan->rng, 30)) {
        question.column = "g";
        question.low = question.high = (int)rng_below(plan->rng, N_GROUPS);
    } else {
        question.low = draw_key(plan) - 20;
        question.high = question.low + 40;
    }
    return question;
}

static bool read_twice(struct plan *plan)
{
    if (!((const struct churn *)plan->state)->rows)
        return false;
    bool replica = plan->workload->workers[plan->worker].read_only;
    begin_claiming(plan,
                   !replica && on_postgres(plan, 0) && rng_percent(plan->rng, 15) ? SERIALIZABLE : REPEATABLE_READ);
    struct question question = draw_question(plan);
    for (int64_t i = 0, count = rng_between(plan->rng, 2, 3); i < count; i++) {
        size_t first = plan->script.n_operations;
        if (plan_uses(plan, FEATURE_SAVEPOINTS, 25))
            plan_control(plan, CONTROL__SAVEPOINT, arena_printf(plan->arena, "s%d", (int)i));
        ask(plan, &question);
        if (i > 0 && plan_uses(plan, FEATURE_HELD_TRANSACTIONS, replica ? 20 : 4))
            plan->script.operations[first]->pause_ms = (uint32_t)rng_between(plan->rng, 1, replica ? 60 : 15);
    }
    if (rng_percent(plan->rng, 30))
        ask_balance(plan);
    plan_control(plan, CONTROL__COMMIT, NULL);
    return true;
}

static void verify_index(struct plan *plan, const char *index)
{
    /* A build that was cancelled leaves an index that is not valid. */
    if (server_can(plan, "amcheck"))
        plan_sql(
            plan,
            "SELECT bt_index_check(indexrelid, true) FROM pg_index WHERE indexrelid = to_regclass('%s') AND indisvalid",
            index);
}

static void build_on_postgres(struct plan *plan, const char *index, const char *key)
{
    static const char *const lasting[] = {"churn_pkey", "churn_g"};
    if (rng_percent(plan->rng, 25)) {
        index = RNG_PICK(plan->rng, lasting);
        plan_sql(plan, "REINDEX INDEX CONCURRENTLY %s", index);
        verify_index(plan, index);
        return;
    }
    plan_sql(plan, "CREATE INDEX CONCURRENTLY %s ON churn (%s)", index, key);
    verify_index(plan, index);
    plan_sql(plan, "DROP INDEX CONCURRENTLY IF EXISTS %s", index);
}

static void build_on_mysql(struct plan *plan, const char *index, const char *key)
{
    bool rebuilds = plan_uses(plan, FEATURE_TABLE_REWRITES, 30);
    plan_sql(plan, "ALTER TABLE churn %s, ALGORITHM=INPLACE, LOCK=NONE",
             rebuilds ? "FORCE" : arena_printf(plan->arena, "ADD INDEX %s (%s)", index, key));
    watch_table(plan, plan_sql(plan, "CHECK TABLE churn"), "churn")->checks_table = true;
    if (!rebuilds)
        plan_sql(plan, "ALTER TABLE churn DROP INDEX %s", index);
}

/* Two builds on one table would only wait for each other. */
static bool build_index(struct plan *plan)
{
    static const char *const keys[] = {"k", "g, k", "g DESC, pad", "k DESC", "n", "balance, g"};
    struct churn *churn = plan->state;
    if (!churn->rows || !plan_has(plan, FEATURE_CONCURRENT_INDEX) || plan->workload->published ||
        !is_first_writer(plan))
        return false;
    const char *index = arena_printf(plan->arena, "churn_i%u", ++churn->builds);
    (on_postgres(plan, 0) ? build_on_postgres : build_on_mysql)(plan, index, RNG_PICK(plan->rng, keys));
    return true;
}

static const struct action_kind actions[] = {
    {"hot_update", GROUP_ISOLATION, 80, false, update_hot_rows},
    {"churn_rows", GROUP_ISOLATION, 80, false, change_rows},
    {"snapshot_read", GROUP_ISOLATION, 80, true, read_twice},
    {"online_index", GROUP_ISOLATION, 8, false, build_index},
};

const struct module churn_module = {
    "churn", LIST_OF(actions), .begin = begin, .schema = schema, .load = load, .teardown = teardown,
};
