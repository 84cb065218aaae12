#include "agent/workload/actions/owned.h"
#include "agent/workload/actions/write.h"

/* Apart from those of the shared tables, and of the actions that print these trees. */
enum { FIRST_TABLE_PART = 1U << 25 };

static uint32_t draw_rows(struct plan *plan)
{
    return (uint32_t)rng_between(plan->rng, 3, rng_percent(plan->rng, 75) ? 30 : 300);
}

static bool create(struct plan *plan, enum object_kind kind)
{
    struct owned_table *slot = &plan_owner(plan)->tables[rng_below(plan->rng, MOST_OWNED_TABLES)];
    if (slot->table || !plan_has(plan, FEATURE_PRIVATE_TABLES))
        return false;
    arena_free(slot->arena);
    *slot = (struct owned_table){.arena = arena_new()};
    char *name = arena_alloc(slot->arena, NAME_SIZE);
    owner_new_name(plan, kind, name);

    struct plan drawing = *plan;
    drawing.arena = slot->arena;
    drawing.parts = FIRST_TABLE_PART;
    struct table_request request = {.name = name, .rows = draw_rows(plan), .owned = true};
    struct table *table = kind == OBJECT_VIEW ? view_draw(&drawing, name) : table_draw(&drawing, &request);
    table->owned = true;
    table_create(plan, table);
    table_load(plan, table);
    slot->table = table;
    return true;
}

bool owned_create_table(struct plan *plan)
{
    return create(plan, OBJECT_TABLE);
}

bool owned_create_view(struct plan *plan)
{
    return plan_has(plan, FEATURE_VIEWS) && create(plan, OBJECT_VIEW);
}

/* The worker's objects on the slot's table follow it to `successor`, or go if that is NULL. */
static void replace_table(struct owner *owner, struct owned_table *slot, struct table *successor)
{
    for (size_t i = 0; i < MOST_OWNED_OBJECTS; i++)
        if (owner->objects[i].table == slot->table)
            owner->objects[i].table = successor;
    slot->table = successor;
}

bool owned_drop_table(struct plan *plan)
{
    struct owner *owner = plan_owner(plan);
    struct owned_table *slot = &owner->tables[rng_below(plan->rng, MOST_OWNED_TABLES)];
    if (!slot->table)
        return false;
    const char *format = slot->table->view ? "DROP VIEW ~0" : "DROP TABLE ~0";
    Operation *drop = plan_statement(plan, SQL(plan, format, table_name(plan, slot->table)));
    plan_drops(plan, drop, slot->table->name);
    for (size_t i = 0; i < slot->n_objects; i++)
        plan_drops(plan, drop, slot->objects[i]);
    replace_table(owner, slot, NULL);
    return true;
}

bool owned_rename_table(struct plan *plan)
{
    struct owner *owner = plan_owner(plan);
    struct owned_table *slot = &owner->tables[rng_below(plan->rng, MOST_OWNED_TABLES)];
    if (!slot->table || slot->table->view)
        return false;
    /* A copy, since a transaction that rolls back returns to the old one. */
    struct table *renamed = ARENA_NEW(slot->arena, struct table);
    char *name = arena_alloc(slot->arena, NAME_SIZE);
    owner_new_name(plan, OBJECT_TABLE, name);
    *renamed = *slot->table;
    renamed->name = name;
    Operation *rename = plan_statement(
        plan, SQL(plan, plan->dialect->rename_table, table_name(plan, slot->table), sql_word(plan, name)));
    plan_drops(plan, rename, slot->table->name);
    plan_makes(plan, rename, name);
    replace_table(owner, slot, renamed);
    return true;
}

/* It lasts one action, so a lost connection leaves nothing to remember. */
bool owned_temporary_table(struct plan *plan)
{
    if (!plan_has(plan, FEATURE_TEMPORARY_TABLES))
        return false;
    struct table_request request = {.rows = draw_rows(plan), .owned = true, .temporary = true};
    if (plan_has(plan, FEATURE_BIG_TABLES)) /* more than the session's buffers hold */
        request.rows = (uint32_t)rng_between(plan->rng, 15000, 25000);
    request.name = arena_printf(plan->arena, "temp_w%zu_%u", plan->worker, ++plan_owner(plan)->serial);
    const struct table *table = table_draw(plan, &request);
    table_create(plan, table);
    table_load(plan, table);
    for (uint32_t left = 1 + rng_below(plan->rng, 4); left > 0; left--)
        write_any(plan, table);
    struct target whole = target_new(plan, table);
    plan_statement(plan, SQL(plan, "UPDATE ~0 SET ~1", whole.name, target_assignments(&whole, ASSIGN_PLAIN)));
    plan_statement(plan, SQL(plan, "SELECT count(*), sum(id) FROM ~0", table_name(plan, table)));
    plan_drops(plan, plan_statement(plan, SQL(plan, plan->dialect->drop_temporary, table_name(plan, table))),
               table->name);
    return true;
}

bool volatile_table(struct plan *plan)
{
    if (!plan_has(plan, FEATURE_VOLATILE_TABLES))
        return false;
    uint32_t number = rng_below(plan->rng, 2), id = rng_below(plan->rng, 20);
    struct sql *name = sql_printf(plan, "x%u", number), *other = sql_printf(plan, "x%u", 1 - number);
    struct sql *row = sql_printf(plan, "VALUES (%u, %zu)", id, plan->worker);
    plan_statement(plan, SQL(plan, "CREATE TABLE IF NOT EXISTS ~0 (id integer PRIMARY KEY, v integer)", name));
    plan_statement(plan, SQL(plan, plan->dialect->insert_ignoring, SQL(plan, "~0 (id, v)", name), row));
    plan_statement(plan, SQL(plan, "UPDATE ~0 SET v = (v + 1) % 100", name));
    plan_statement(plan, SQL(plan, "SELECT count(*), sum(v) FROM ~0", name));
    if (rng_percent(plan->rng, 60)) {
        plan_statement(plan, SQL(plan, "DROP TABLE IF EXISTS ~0", other));
        if (rng_percent(plan->rng, 60))
            plan_statement(plan, SQL(plan, plan->dialect->rename_table, name, other));
    }
    for (size_t i = 0; i < plan->script.n_operations; i++)
        plan_allows(plan, plan->script.operations[i], "*");
    return true;
}
