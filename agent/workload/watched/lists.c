/* Transactions that read lists and append to them. Workers run at their own pace, so the server hands out the keys:
 * a window that moves on every few transactions keeps all workers on the same few, and the lists short. */
#include <inttypes.h>

#include "agent/workload/watched/watched.h"
#include "common/message.h"

enum { MOST_TABLES = 3, ELEMENTS_PER_WORKER = 100000000 };

static const char *const tables[MOST_TABLES] = {"list_0", "list_1", "list_2"};

struct lists {
    size_t n_tables;
    uint32_t n_slots;
    unsigned turns;           /* transactions before the window moves by one key */
    enum isolation isolation; /* SESSION_ISOLATION: each transaction draws its own */
    uint64_t *appended;       /* by worker */
};

static const struct {
    const char *open_window;
    const char *key;
    const char *appended; /* table, element */
} phrases[] = {
    [FLAVOR__POSTGRES] = {"SELECT set_config('squall.window', (nextval('list_turns') / %u)::text, false)",
                          "current_setting('squall.window')::bigint + %u", "%s.v || ' %" PRIu64 "'"},
    [FLAVOR__MYSQL] = {"SELECT @window := UUID_SHORT() DIV %u", "@window + %u", "CONCAT(%s.v, ' %" PRIu64 "')"},
};

static void *begin(struct plan *plan)
{
    static const enum isolation levels[] = {SERIALIZABLE,    SERIALIZABLE,   SERIALIZABLE,     REPEATABLE_READ,
                                            REPEATABLE_READ, READ_COMMITTED, SESSION_ISOLATION};
    struct lists *lists = ARENA_NEW(plan->keep, struct lists);
    lists->n_tables = plan_has(plan, FEATURE_LISTS) ? (size_t)rng_between(plan->rng, 1, MOST_TABLES) : 0;
    lists->n_slots = (uint32_t)rng_between(plan->rng, 2, 5);
    lists->turns = 2U << rng_below(plan->rng, 3);
    lists->isolation = RNG_PICK(plan->rng, levels);
    lists->appended = ARENA_ARRAY(plan->keep, uint64_t, plan->workload->n_workers);
    return lists;
}

static void schema(struct plan *plan)
{
    const struct lists *lists = plan->state;
    if (lists->n_tables && on_postgres(plan, 0))
        plan_sql(plan, "CREATE SEQUENCE list_turns");
    for (size_t i = 0; i < lists->n_tables; i++)
        create_table(plan, tables[i], "k bigint PRIMARY KEY, v text NOT NULL",
                     on_postgres(plan, 0) ? "" : " ENGINE=InnoDB", plan_uses(plan, FEATURE_PARTITIONS, 25) ? 2 : 0);
}

static void teardown(struct plan *plan)
{
    const struct lists *lists = plan->state;
    for (size_t i = 0; i < lists->n_tables; i++)
        drop_watched(plan, tables[i]);
    if (lists->n_tables && on_postgres(plan, 0))
        plan_sql(plan, "DROP SEQUENCE IF EXISTS list_turns");
}

static Operation *append(struct plan *plan, const char *table, const char *key, uint64_t element)
{
    const struct spelling *spelling = spelling_of(plan);
    const char *longer = arena_printf(plan->arena, phrases[plan->server->flavor].appended, table, element);
    const char *row = arena_printf(plan->arena, "VALUES (%s, '%" PRIu64 "')", key, element);
    if (on_postgres(plan, 150000) && plan_uses(plan, FEATURE_MERGE, 30)) {
        Operation *merge = plan_sql(plan,
                                    "MERGE INTO %s USING (SELECT %s AS k) AS s ON %s.k = s.k WHEN MATCHED THEN UPDATE"
                                    " SET v = %s WHEN NOT MATCHED THEN INSERT %s",
                                    table, key, table, longer, row);
        plan_allows(plan, merge, spelling->duplicate_key);
        return merge;
    }
    if (plan_uses(plan, FEATURE_UPSERT, 60))
        return plan_sql(plan, spelling->upsert, table, "k, v", row, arena_printf(plan->arena, "v = %s", longer));
    if (rng_percent(plan->rng, 40))
        return plan_sql(plan, spelling->insert_missing, table, "k, v", row);
    return plan_sql(plan, "UPDATE %s SET v = %s WHERE k = %s", table, longer, key);
}

static void access_list(struct plan *plan, bool appends)
{
    struct lists *lists = plan->state;
    ListAccess *access = MESSAGE_NEW(plan->arena, list_access);
    const char *table = tables[rng_below(plan->rng, lists->n_tables)];
    access->slot = rng_below(plan->rng, lists->n_slots);
    const char *key = arena_printf(plan->arena, phrases[plan->server->flavor].key, access->slot);
    Operation *operation;
    if (appends) {
        access->kind = LIST_ACCESS__KIND__APPEND;
        access->element = (plan->worker + 1) * ELEMENTS_PER_WORKER + ++lists->appended[plan->worker];
        operation = append(plan, table, key, access->element);
    } else {
        access->kind = LIST_ACCESS__KIND__READ;
        operation = plan_sql(plan, "SELECT v FROM %s WHERE k = %s%s", table, key,
                             plan_uses(plan, FEATURE_ROW_LOCKS, 5) ? " FOR UPDATE" : "");
    }
    watch_table(plan, operation, table)->list = access;
    operation->pause_ms = plan_uses(plan, FEATURE_HELD_TRANSACTIONS, 2);
}

static bool transact(struct plan *plan)
{
    const struct lists *lists = plan->state;
    if (!lists->n_tables)
        return false;
    watch_table(plan, plan_sql(plan, phrases[plan->server->flavor].open_window, lists->turns), tables[0])->list =
        MESSAGE_NEW(plan->arena, list_access);
    begin_claiming(plan, lists->isolation == SESSION_ISOLATION ? (enum isolation)rng_below(plan->rng, SESSION_ISOLATION)
                                                               : lists->isolation);
    for (int64_t i = rng_between(plan->rng, 2, 5); i > 0; i--) {
        bool in_savepoint = plan_uses(plan, FEATURE_SAVEPOINTS, 6);
        if (in_savepoint)
            plan_control(plan, CONTROL__SAVEPOINT, "s");
        access_list(plan, rng_percent(plan->rng, 40));
        if (in_savepoint)
            plan_control(plan, rng_percent(plan->rng, 50) ? CONTROL__ROLLBACK_TO : CONTROL__RELEASE, "s");
    }
    end_transaction(plan);
    return true;
}

static const struct action_kind actions[] = {{"list_append", GROUP_ISOLATION, 170, false, transact}};

const struct module list_module = {"lists", LIST_OF(actions), .begin = begin, .schema = schema, .teardown = teardown};
