#include "agent/workload/watched/watched.h"

#include <string.h>

#include "common/message.h"

const struct module *const watched_modules[] = {
    &verifier_module, &ledger_module,  &counter_module,  &list_module, &churn_module,
    &sealed_module,   &spatial_module, &exchange_module, NULL,
};

static const struct spelling spellings[] = {
    [FLAVOR__POSTGRES] =
        {
            .series = "generate_series(%1$d, %1$d + %2$d * (%3$d - 1), %2$d) AS s(k)",
            .insert_missing = "INSERT INTO %s (%s) %s ON CONFLICT DO NOTHING",
            .upsert = "INSERT INTO %s (%s) %s ON CONFLICT (k) DO UPDATE SET %s",
            .proposed = "excluded.%s",
            .duplicate_key = "23505",
        },
    [FLAVOR__MYSQL] =
        {
            .series = "(SELECT %1$d + %2$d * (i - 1) AS k FROM JSON_TABLE(CONCAT('[0', REPEAT(',0', %3$d - 1), ']'),"
                      " '$[*]' COLUMNS (i FOR ORDINALITY)) AS j) AS s",
            .insert_missing = "INSERT IGNORE INTO %s (%s) %s",
            .upsert = "INSERT INTO %s (%s) %s ON DUPLICATE KEY UPDATE %s",
            .proposed = "VALUES(%s)",
            .duplicate_key = "1062",
        },
};

const struct spelling *spelling_of(const struct plan *plan)
{
    return &spellings[plan->server->flavor];
}

bool on_postgres(const struct plan *plan, uint32_t since)
{
    return plan->server->flavor == FLAVOR__POSTGRES && plan->server->version >= since;
}

bool on_mysql(const struct plan *plan, uint32_t since)
{
    return plan->server->flavor == FLAVOR__MYSQL && !plan->server->mariadb && plan->server->version >= since;
}

bool server_can(const struct plan *plan, const char *capability)
{
    for (size_t i = 0; i < plan->server->n_capabilities; i++)
        if (strcmp(plan->server->capabilities[i], capability) == 0)
            return true;
    return false;
}

const char *encryption_clause(const struct plan *plan, bool encrypted)
{
    if (!plan_has(plan, FEATURE_ENCRYPTION) || !server_can(plan, "encryption"))
        return NULL;
    if (plan->server->mariadb)
        return encrypted ? "ENCRYPTED=YES" : "ENCRYPTED=DEFAULT";
    return encrypted ? "ENCRYPTION='Y'" : "ENCRYPTION='N'";
}

bool is_first_writer(const struct plan *plan)
{
    size_t first = 0;
    while (first < plan->worker &&
           (plan->workload->workers[first].read_only || plan->workload->workers[first].group->rate))
        first++;
    return first == plan->worker;
}

Watched *watch_table(struct plan *plan, Operation *operation, const char *table)
{
    operation->watched = MESSAGE_NEW(plan->arena, watched);
    operation->watched->table = arena_strdup(plan->arena, table);
    return operation->watched;
}

Effect *add_effect(struct plan *plan, Watched *watched, Effect__Kind kind)
{
    Effect *effect = MESSAGE_NEW(plan->arena, effect);
    effect->kind = kind;
    ARENA_PUSH(plan->arena, watched, effects, effect);
    return effect;
}

void begin_claiming(struct plan *plan, enum isolation isolation)
{
    static const Watched__Level levels[] = {
        [READ_UNCOMMITTED] = WATCHED__LEVEL__LEVEL_READ_UNCOMMITTED,
        [READ_COMMITTED] = WATCHED__LEVEL__LEVEL_READ_COMMITTED,
        [REPEATABLE_READ] = WATCHED__LEVEL__LEVEL_REPEATABLE_READ,
        [SERIALIZABLE] = WATCHED__LEVEL__LEVEL_SERIALIZABLE,
        [SESSION_ISOLATION] = WATCHED__LEVEL__UNKNOWN_LEVEL,
    };
    watch_table(plan, plan_begin(plan, isolation), "")->level = levels[isolation];
}

bool end_transaction(struct plan *plan)
{
    bool commits = rng_percent(plan->rng, 90);
    plan_control(plan, commits ? CONTROL__COMMIT : CONTROL__ROLLBACK, NULL);
    return commits;
}

void drop_watched(struct plan *plan, const char *table)
{
    add_effect(plan, watch_table(plan, plan_sql(plan, "DROP TABLE IF EXISTS %s", table), table),
               EFFECT__KIND__DROP_TABLE);
}

Operation *create_table(struct plan *plan, const char *table, const char *columns, const char *options,
                        unsigned n_partitions)
{
    if (!n_partitions)
        return plan_sql(plan, "CREATE TABLE %s (%s)%s", table, columns, options);
    if (!on_postgres(plan, 0))
        return plan_sql(plan, "CREATE TABLE %s (%s)%s PARTITION BY HASH (k) PARTITIONS %u", table, columns, options,
                        n_partitions);
    /* One statement, since a table that lacks a partition would refuse rows. */
    const char *sql = arena_printf(plan->arena, "CREATE TABLE %s (%s) PARTITION BY HASH (k)", table, columns);
    for (unsigned i = 0; i < n_partitions; i++)
        sql = arena_printf(plan->arena,
                           "%s; CREATE TABLE %s_p%u PARTITION OF %s FOR VALUES WITH (MODULUS %u, REMAINDER %u)%s", sql,
                           table, i, table, n_partitions, i, options);
    return plan_sql(plan, "DO $$BEGIN %s; END$$", sql);
}

const char *joined(struct plan *plan, const char *list, const char *item)
{
    return list ? arena_printf(plan->arena, "%s, %s", list, item) : item;
}

static void install_verifiers(struct plan *plan)
{
    if (on_postgres(plan, 0) && server_can(plan, "amcheck"))
        plan_sql(plan, "CREATE EXTENSION IF NOT EXISTS amcheck");
}

const struct module verifier_module = {.name = "verifiers", .schema = install_verifiers};
