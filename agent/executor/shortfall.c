#include "agent/executor/shortfall.h"

#include <inttypes.h>
#include <stdbool.h>
#include <string.h>

/* Low, since the higher tiers may make a node refuse writes for long. */
enum { LEAST_PERCENT = 25 };
/* For generated SQL. A user's own may be as short as they like. */
enum { LEAST_STATEMENTS = 40 };

struct totals {
    uint64_t total, ok;
};

static void add(struct totals *totals, const ActionStats *stats)
{
    totals->total += stats->total;
    totals->ok += stats->ok;
}

static const char *user_shortfall(const Stats *stats, const UserAction *action, struct arena *arena)
{
    struct totals totals = {0};
    const char *code = "";
    for (size_t i = 0; i < stats->n_actions; i++) {
        const ActionStats *counts = stats->actions[i];
        if (strcmp(counts->action, action->name) != 0)
            continue;
        add(&totals, counts);
        code = counts->n_errors ? counts->errors[0]->name : code;
    }
    bool turned_off = action->weight && !action->weight->value;
    if (!totals.total)
        return turned_off ? NULL : arena_printf(arena, "the action %s never ran", action->name);
    /* If every turn of several statements had one that failed, at least this many did. */
    uint64_t per_turn = action->in_order || action->shuffled || action->compare ? 1 : MAX(action->n_sql, 1);
    if ((totals.total - totals.ok) * per_turn < totals.total)
        return NULL;
    return arena_printf(arena, "the action %s never succeeded: it got error %s", action->name, code);
}

static bool is_users(const char *name, const Scenario *scenario)
{
    for (size_t i = 0; i < scenario->n_actions; i++)
        if (strcmp(scenario->actions[i]->name, name) == 0)
            return true;
    return false;
}

const char *shortfall_of(const Stats *stats, const Scenario *scenario, Flavor flavor, struct arena *arena)
{
    struct totals all = {0};
    struct totals work = {0};
    bool generated = false;
    for (size_t i = 0; i < stats->n_actions; i++) {
        const ActionStats *counts = stats->actions[i];
        add(&all, counts);
        if (g_str_has_suffix(counts->action, "_variable"))
            continue;
        add(&work, counts);
        generated = generated || (counts->total && !is_users(counts->action, scenario));
    }
    if (!all.total)
        return "the workers sent no statement";
    /* Toggles that succeed say nothing of the workload, unless they are all of it. */
    struct totals judged = work.total ? work : all;
    if (judged.ok * 100 < judged.total * LEAST_PERCENT)
        return arena_printf(arena, "only %" PRIu64 " of %" PRIu64 " statements succeeded", judged.ok, judged.total);
    if (generated && work.ok < LEAST_STATEMENTS)
        return arena_printf(arena, "only %" PRIu64 " statements succeeded, and a pass takes %d", work.ok,
                            LEAST_STATEMENTS);
    for (size_t i = 0; i < scenario->n_actions; i++) {
        const UserAction *action = scenario->actions[i];
        const char *reason = !action->flavor || action->flavor == flavor ? user_shortfall(stats, action, arena) : NULL;
        if (reason)
            return reason;
    }
    return NULL;
}
