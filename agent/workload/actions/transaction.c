#include "agent/workload/actions/transaction.h"

#include <string.h>

#include "agent/workload/actions/owned.h"
#include "agent/workload/actions/read.h"
#include "agent/workload/actions/write.h"

enum { MOST_SAVEPOINTS = 4, DRAWS = 20, COMMIT_PERCENT = 85 };

struct choice {
    bool (*write)(struct plan *plan);
    uint32_t weight;
};

static const struct choice row_statements[] = {
    {select_by_key, 200},    {select_query, 60},     {select_for_update, 50}, {write_insert, 90},
    {write_bulk_insert, 10}, {write_upsert, 130},    {write_replace, 25},     {write_update, 300},
    {write_update_join, 20}, {write_update_key, 20}, {owned_use_column, 15},  {write_delete, 40},
    {write_delete_join, 5},  {write_merge, 40},      {write_cte, 10},
};

static const struct choice ddl_statements[] = {
    {owned_alter_table, 40}, {owned_create_index, 15}, {owned_drop_index, 15},
    {owned_trigger, 10},     {owned_rename_table, 8},  {owned_drop_table, 8},
};

static void write_one_of(struct plan *plan, const struct choice *choices, size_t count)
{
    uint32_t *weights = ARENA_ARRAY(plan->arena, uint32_t, count);
    for (size_t i = 0; i < count; i++)
        weights[i] = choices[i].weight;
    for (int draw = 0; draw < DRAWS; draw++)
        if (choices[rng_weighted(plan->rng, weights, count)].write(plan))
            return;
}

static void write_row_statement(struct plan *plan)
{
    write_one_of(plan, row_statements, G_N_ELEMENTS(row_statements));
}

static void write_body(struct plan *plan)
{
    uint32_t size = plan_draw_within(plan, plan->shape->transaction_size, 1, rng_percent(plan->rng, 90) ? 4 : 12);
    bool with_savepoints = plan_uses(plan, FEATURE_SAVEPOINTS, 35);
    uint32_t open = 0;
    for (uint32_t i = 0; i < size; i++) {
        if (with_savepoints && open < MOST_SAVEPOINTS && rng_percent(plan->rng, 50))
            plan_control(plan, CONTROL__SAVEPOINT, arena_printf(plan->arena, "s%u", open++));
        write_row_statement(plan);
        if (open && rng_percent(plan->rng, 40)) {
            uint32_t savepoint = rng_below(plan->rng, open);
            bool undo = rng_percent(plan->rng, 70);
            plan_control(plan, undo ? CONTROL__ROLLBACK_TO : CONTROL__RELEASE,
                         arena_printf(plan->arena, "s%u", savepoint));
            open = savepoint + undo;
        }
    }
}

static void begin_any(struct plan *plan)
{
    static const uint32_t weights[] = {[READ_UNCOMMITTED] = 5,
                                       [READ_COMMITTED] = 20,
                                       [REPEATABLE_READ] = 15,
                                       [SERIALIZABLE] = 10,
                                       [SESSION_ISOLATION] = 50};
    plan_begin(plan, (enum isolation)rng_weighted(plan->rng, weights, G_N_ELEMENTS(weights)));
}

static bool draw_commit(struct plan *plan)
{
    return rng_percent(plan->rng, plan->shape->commit_percent ? plan->shape->commit_percent->value : COMMIT_PERCENT);
}

static bool end(struct plan *plan, bool commit)
{
    plan_control(plan, commit ? CONTROL__COMMIT : CONTROL__ROLLBACK, NULL);
    return true;
}

bool transaction_plain(struct plan *plan)
{
    begin_any(plan);
    write_body(plan);
    return end(plan, draw_commit(plan));
}

bool transaction_two_phase(struct plan *plan)
{
    if (!plan_has(plan, FEATURE_TWO_PHASE))
        return false;
    const char *id = arena_printf(plan->arena, "w%zu_x%u", plan->worker, ++plan_owner(plan)->serial);
    plan->dialect->two_phase(plan, id, draw_commit(plan), write_body);
    return true;
}

/* Its snapshot keeps old row versions alive while the others go on. */
bool transaction_held(struct plan *plan)
{
    if (!plan_has(plan, FEATURE_HELD_TRANSACTIONS))
        return false;
    plan_begin(plan, rng_percent(plan->rng, 80) ? REPEATABLE_READ : SERIALIZABLE);
    if (rng_percent(plan->rng, 25))
        write_row_statement(plan);
    else
        select_by_key(plan);
    size_t resumed = plan->script.n_operations;
    select_query(plan);
    write_row_statement(plan);
    end(plan, draw_commit(plan));
    plan->script.operations[resumed]->pause_ms = (uint32_t)rng_between(plan->rng, 5, 40);
    return true;
}

/* Names that were handed out stay used. */
static void undo_ddl(struct owner *owner, const struct owner *before)
{
    memcpy(owner->objects, before->objects, sizeof owner->objects);
    for (size_t i = 0; i < MOST_OWNED_TABLES; i++)
        owner->tables[i].table = before->tables[i].table;
}

bool transaction_with_ddl(struct plan *plan)
{
    if (!plan_has(plan, FEATURE_TRANSACTIONAL_DDL))
        return false;
    struct owner *owner = plan_owner(plan), before = *owner;
    begin_any(plan);
    if (!plan->dialect->commits_ddl && rng_percent(plan->rng, 25))
        owned_create_table(plan);
    for (uint32_t left = 1 + rng_below(plan->rng, 2); left > 0; left--) {
        if (rng_percent(plan->rng, 50))
            write_row_statement(plan);
        write_one_of(plan, ddl_statements, G_N_ELEMENTS(ddl_statements));
    }
    write_row_statement(plan);
    bool commit = draw_commit(plan) && rng_percent(plan->rng, 75);
    if (!commit && !plan->dialect->commits_ddl)
        undo_ddl(owner, &before);
    return end(plan, commit);
}
