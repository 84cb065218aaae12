/* On MySQL, a partition and a table that trade places while both are written. */
#include "agent/workload/watched/watched.h"

enum { N_KEYS = 50, N_PARTITIONS = 2 };

static const char *const tables[] = {"trade_parts", "trade_spare"};

static bool has_tables(const struct plan *plan)
{
    return !on_postgres(plan, 0) && plan_has(plan, FEATURE_PARTITIONS);
}

static void schema(struct plan *plan)
{
    for (size_t i = 0; has_tables(plan) && i < G_N_ELEMENTS(tables); i++)
        create_table(plan, tables[i], "k integer PRIMARY KEY, n integer, KEY (n)", " ENGINE=InnoDB",
                     i ? 0 : N_PARTITIONS);
}

static void teardown(struct plan *plan)
{
    for (size_t i = 0; has_tables(plan) && i < G_N_ELEMENTS(tables); i++)
        drop_watched(plan, tables[i]);
}

/* Every key belongs in the first partition. */
static bool trade(struct plan *plan)
{
    if (!has_tables(plan))
        return false;
    uint32_t key = N_PARTITIONS * rng_below(plan->rng, N_KEYS);
    const char *table = RNG_PICK(plan->rng, tables);
    if (rng_percent(plan->rng, 12))
        plan_sql(plan, "ALTER TABLE %s EXCHANGE PARTITION p0 WITH TABLE %s", tables[0], tables[1]);
    else if (rng_percent(plan->rng, 20))
        plan_sql(plan, "DELETE FROM %s WHERE k >= %u", table, key);
    else
        plan_sql(plan, "INSERT INTO %s VALUES (%u, 0) ON DUPLICATE KEY UPDATE n = n + 1", table, key);
    return true;
}

static const struct action_kind actions[] = {{"exchange_partition", GROUP_WRITE, 20, false, trade}};

const struct module exchange_module = {"exchange", LIST_OF(actions), .schema = schema, .teardown = teardown};
