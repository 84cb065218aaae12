/* A private table for each writer, whose contents the ledger check follows. */
#include "agent/node/demands.h"
#include "agent/workload/dialect.h"
#include "agent/workload/watched/ledger_table.h"

enum { LARGE_SPAN = 3000, RESTING_TABLES = 3 };

/* A published table takes no DDL. */
static bool takes_ddl(const struct plan *plan)
{
    return plan_has(plan, FEATURE_LEDGER_DDL) && !plan->workload->published;
}

static void draw_table(struct plan *plan, struct ledger_table *table, size_t number, bool rests)
{
    static const int32_t spans[] = {30, 300, LARGE_SPAN, 12000};
    static const uint32_t odds[2][4] = {{62, 30, 7, 1}, {10, 25, 65, 0}};
    g_snprintf(table->name, sizeof table->name, "ledger_%zu", number);
    table->span = spans[rng_weighted(plan->rng, LIST_OF(odds[rests]))];
    table->n_partitions = plan_uses(plan, FEATURE_PARTITIONS, 25) ? (unsigned)rng_between(plan->rng, 2, 3) : 0;
}

/* Later writes often mend what a recovery or a replica would get wrong. So the workers' tables are followed by a few
 * that rest from their load until the epoch ends, if a node can fail meanwhile. */
static void *begin(struct plan *plan)
{
    const struct workload *workload = plan->workload;
    struct ledger_table *tables = ARENA_ARRAY(plan->keep, struct ledger_table, workload->n_workers + RESTING_TABLES);
    if (!plan_has(plan, FEATURE_LEDGER))
        return tables;
    for (size_t i = 0; i < workload->n_workers; i++)
        if (!workload->workers[i].read_only && !g_str_equal(workload->workers[i].group->actions, "toggles"))
            draw_table(plan, &tables[i], i, false);
    bool nodes_fail = demands_of(workload->scenario, plan->server->flavor, plan->arena).kills;
    for (size_t i = workload->n_workers; nodes_fail && takes_ddl(plan) && i < workload->n_workers + RESTING_TABLES; i++)
        draw_table(plan, &tables[i], i, true);
    return tables;
}

static void for_tables_from(struct plan *plan, size_t first, void (*write)(struct plan *, struct ledger_table *))
{
    struct ledger_table *tables = plan->state;
    for (size_t i = first; i < plan->workload->n_workers + RESTING_TABLES; i++)
        if (*tables[i].name)
            write(plan, &tables[i]);
}

static void create(struct plan *plan, struct ledger_table *table)
{
    ledger_create(plan, table);
    if (plan_uses(plan, FEATURE_INDEXES, 50))
        ledger_toggle_index(plan, table);
}

static void fill(struct plan *plan, struct ledger_table *table)
{
    ledger_fill(plan, table);
}

static void drop(struct plan *plan, struct ledger_table *table)
{
    drop_watched(plan, table->name);
}

static struct ledger_table *own_table(const struct plan *plan)
{
    struct ledger_table *table = (struct ledger_table *)plan->state + plan->worker;
    return *table->name ? table : NULL;
}

static bool ddl_in_transaction(struct plan *plan, unsigned percent)
{
    return ledger_ddl_of(plan)->transactional && takes_ddl(plan) && plan_uses(plan, FEATURE_TRANSACTIONAL_DDL, percent);
}

static void write_once(struct plan *plan, struct ledger_table *table)
{
    if (ddl_in_transaction(plan, 2))
        ledger_alter(plan, table);
    else if (ddl_in_transaction(plan, 1) && plan_has(plan, FEATURE_TRUNCATE)) {
        ledger_truncate(plan, table);
        ledger_fill(plan, table);
    } else
        ledger_write(plan, table, false);
}

static void write_in_savepoint(struct plan *plan, struct ledger_table *table, int64_t number)
{
    const char *label = arena_printf(plan->arena, "s%d", (int)number);
    struct ledger_layout before = table->layout;
    plan_control(plan, CONTROL__SAVEPOINT, label);
    write_once(plan, table);
    if (rng_percent(plan->rng, 60)) {
        plan_control(plan, CONTROL__ROLLBACK_TO, label);
        table->layout = before;
    }
}

static void finish(struct plan *plan, struct ledger_table *table, const struct ledger_layout *before)
{
    if (!end_transaction(plan))
        table->layout = *before;
}

static void write_a_few(struct plan *plan)
{
    for (int64_t i = rng_between(plan->rng, 1, 3); i > 0; i--)
        ledger_write(plan, own_table(plan), false);
}

static bool write_rows(struct plan *plan)
{
    struct ledger_table *table = own_table(plan);
    if (!table)
        return false;
    if (rng_percent(plan->rng, 60)) {
        ledger_write(plan, table, false);
        return true;
    }
    if (plan_uses(plan, FEATURE_TWO_PHASE, 15)) {
        const char *id = arena_printf(plan->arena, "w%zu_l%u", plan->worker, ++table->names);
        plan->dialect->two_phase(plan, id, rng_percent(plan->rng, 80), write_a_few);
        return true;
    }
    struct ledger_layout before = table->layout;
    begin_claiming(plan, rng_percent(plan->rng, 70) ? SESSION_ISOLATION
                                                    : (enum isolation)rng_below(plan->rng, SESSION_ISOLATION));
    for (int64_t i = rng_between(plan->rng, 1, 4); i > 0; i--) {
        if (plan_uses(plan, FEATURE_SAVEPOINTS, 20))
            write_in_savepoint(plan, table, i);
        else
            write_once(plan, table);
    }
    if (rng_percent(plan->rng, 15))
        ledger_read(plan, table, false);
    finish(plan, table, &before);
    return true;
}

static bool read_rows(struct plan *plan)
{
    const struct ledger_table *table = own_table(plan);
    if (table)
        ledger_read(plan, table, table->span < 100 && rng_percent(plan->rng, 50));
    return table != NULL;
}

/* DDL meets the rows that a write has just left behind, and is audited before later writes can hide its harm. */
static bool change(struct plan *plan, void (*write)(struct plan *, struct ledger_table *), unsigned bulk_percent)
{
    struct ledger_table *table = own_table(plan);
    if (!table || !takes_ddl(plan))
        return false;
    bool bulk = rng_percent(plan->rng, bulk_percent);
    if (bulk)
        ledger_write(plan, table, true);
    write(plan, table);
    ledger_read(plan, table, bulk || table->span < 1000);
    return true;
}

static void maintain(struct plan *plan, struct ledger_table *table)
{
    ledger_ddl_of(plan)->maintain(plan, table);
}

static void recreate(struct plan *plan, struct ledger_table *table)
{
    struct ledger_layout before = table->layout;
    bool at_once = ddl_in_transaction(plan, 70);
    if (at_once)
        begin_claiming(plan, SESSION_ISOLATION);
    for (int64_t i = at_once ? rng_between(plan->rng, 1, 3) : 1; i > 0; i--) {
        if (plan_uses(plan, FEATURE_TRUNCATE, 65)) {
            ledger_truncate(plan, table);
        } else {
            drop_watched(plan, table->name);
            create(plan, table);
        }
        ledger_fill(plan, table);
    }
    if (at_once)
        finish(plan, table, &before);
}

/* Columns that were dropped count towards a limit until the table is made anew. */
static void alter_often(struct plan *plan, struct ledger_table *table)
{
    drop_watched(plan, table->name);
    create(plan, table);
    ledger_fill(plan, table);
    ledger_alter_often(plan, table);
}

static bool alter_action(struct plan *plan)
{
    return change(plan, rng_percent(plan->rng, 3) ? alter_often : ledger_alter, 10);
}

static bool index_action(struct plan *plan)
{
    return plan_has(plan, FEATURE_INDEXES) && change(plan, ledger_toggle_index, 20);
}

/* Only in a large table does maintenance overlap the server's own clean-up of dead rows, and even then not always. */
static void maintain_often(struct plan *plan, struct ledger_table *table)
{
    for (int64_t i = rng_between(plan->rng, 3, 8); i > 0; i--) {
        ledger_thin_out(plan, table);
        maintain(plan, table);
        if (i > 1)
            ledger_read(plan, table, true);
    }
}

static bool maintain_action(struct plan *plan)
{
    const struct ledger_table *table = own_table(plan);
    if (table && table->span >= LARGE_SPAN && plan_uses(plan, FEATURE_TABLE_REWRITES, 50))
        return change(plan, maintain_often, 100);
    return change(plan, maintain, 50);
}

static bool recreate_action(struct plan *plan)
{
    return change(plan, recreate, 0);
}

static void prepare_to_rest(struct plan *plan, struct ledger_table *table)
{
    static void (*const changes[])(struct plan *, struct ledger_table *) = {recreate, ledger_alter, maintain, maintain};
    for (int64_t i = rng_between(plan->rng, 1, 3); i > 0; i--) {
        RNG_PICK(plan->rng, changes)(plan, table);
        if (rng_percent(plan->rng, 25))
            ledger_write(plan, table, true);
    }
}

static void wake(struct plan *plan, struct ledger_table *table)
{
    ledger_thin_out(plan, table);
    ledger_read(plan, table, true);
}

static void schema(struct plan *plan)
{
    for_tables_from(plan, 0, create);
}

static void load(struct plan *plan)
{
    for_tables_from(plan, 0, fill);
    for_tables_from(plan, plan->workload->n_workers, prepare_to_rest);
}

static void teardown(struct plan *plan)
{
    for_tables_from(plan, plan->workload->n_workers, wake);
    for_tables_from(plan, 0, drop);
}

static const struct action_kind actions[] = {
    {"ledger_write", GROUP_LEDGER, 200, false, write_rows},
    {"ledger_read", GROUP_LEDGER, 50, false, read_rows},
    {"ledger_alter", GROUP_LEDGER, 14, false, alter_action},
    {"ledger_index", GROUP_LEDGER, 3, false, index_action},
    {"ledger_maintain", GROUP_LEDGER, 6, false, maintain_action},
    {"ledger_recreate", GROUP_LEDGER, 4, false, recreate_action},
};

const struct module ledger_module = {
    "ledger", LIST_OF(actions), .begin = begin, .schema = schema, .load = load, .teardown = teardown,
};
