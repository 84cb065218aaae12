/* An encrypted table whose rows hold the marker that the plaintext check looks for. */
#include "agent/workload/watched/marker.h"
#include "agent/workload/watched/watched.h"

#define TABLE MARKED_PREFIX "_rows"

enum { N_ROWS = 40 };

static void schema(struct plan *plan)
{
    if (encryption_clause(plan, true))
        create_table(plan, TABLE, "k integer PRIMARY KEY, note varchar(100), body text, KEY (note)",
                     arena_printf(plan->arena, " ENGINE=InnoDB %s", encryption_clause(plan, true)),
                     plan_uses(plan, FEATURE_PARTITIONS, 25) ? 2 : 0);
}

static void write_rows(struct plan *plan, int first, int count)
{
    const struct spelling *spelling = spelling_of(plan);
    const char *rows = arena_printf(
        plan->arena, "SELECT s.k, concat('" PLAINTEXT_MARKER " ', s.k), repeat('" PLAINTEXT_MARKER "', %u) FROM %s",
        rng_percent(plan->rng, 20) ? 600 : 1 + rng_below(plan->rng, 9),
        arena_printf(plan->arena, spelling->series, first, 1, count));
    plan_sql(plan, spelling->upsert, TABLE, "k, note, body", rows,
             arena_printf(plan->arena, "body = %s", arena_printf(plan->arena, spelling->proposed, "body")));
}

static void load(struct plan *plan)
{
    if (encryption_clause(plan, true))
        write_rows(plan, 0, N_ROWS);
}

static void teardown(struct plan *plan)
{
    if (encryption_clause(plan, true))
        drop_watched(plan, TABLE);
}

static bool change(struct plan *plan)
{
    static const char *const rebuilds[] = {"ALTER TABLE %s FORCE", "ALTER TABLE %s FORCE, ALGORITHM=COPY",
                                           "ALTER TABLE %s ROW_FORMAT=COMPACT", "ALTER TABLE %s ROW_FORMAT=DYNAMIC",
                                           "OPTIMIZE TABLE %s"};
    if (!encryption_clause(plan, true))
        return false;
    int first = (int)rng_below(plan->rng, N_ROWS);
    if (plan_uses(plan, FEATURE_TABLE_REWRITES, 5))
        plan_sql(plan, RNG_PICK(plan->rng, rebuilds), TABLE);
    else if (rng_percent(plan->rng, 25))
        plan_sql(plan, "DELETE FROM " TABLE " WHERE k = %d", first);
    else
        write_rows(plan, first, (int)rng_between(plan->rng, 1, 3));
    return true;
}

static const struct action_kind actions[] = {{"sealed_write", GROUP_WRITE, 30, false, change}};

const struct module sealed_module = {"sealed", LIST_OF(actions), .schema = schema, .load = load, .teardown = teardown};
