/* Passes that take whole operations out. */
#include <string.h>

#include "agent/reduce/draft.h"
#include "agent/reduce/judge.h"
#include "agent/reduce/names.h"
#include "agent/reduce/passes.h"

#define STAYS SIZE_MAX

enum { FEW_OPERATIONS = 12, MANY_OPERATIONS = 60 };

struct cast {
    const Case *base;
    struct actions actions;
    size_t fault;
    bool *fixed;
    const size_t *tables;
};

static struct cast cast_of(const Case *base, struct arena *arena)
{
    struct cast cast = {base, draft_actions(base, arena), draft_fault(base), judge_protected(base, arena),
                        names_tables(base, arena)};
    if (cast.fault < base->n_operations)
        cast.fixed[cast.fault] = true;
    return cast;
}

static const Operation *opener_of(const struct cast *cast, size_t index)
{
    return cast->base->operations[cast->actions.items[cast->actions.of[index]].first];
}

static bool in_fault_action(const struct cast *cast, size_t index)
{
    return cast->fault < cast->base->n_operations && cast->actions.of[index] == cast->actions.of[cast->fault];
}

/* Operations with the same key go or stay together. A key is at most the number of operations, or STAYS. */
typedef size_t key_function(const struct cast *cast, size_t index);

struct units {
    const Case *base;
    size_t *of; /* each operation's unit, or STAYS */
};

static const Case *build_without(const bool *keep_unit, void *data, struct arena *arena)
{
    const struct units *units = data;
    bool *keep = ARENA_ARRAY(arena, bool, units->base->n_operations);
    for (size_t i = 0; i < units->base->n_operations; i++)
        keep[i] = units->of[i] == STAYS || keep_unit[units->of[i]];
    return draft_keep(units->base, keep, arena);
}

static void minimize_by(struct search *search, key_function *key_of)
{
    g_autoptr(Arena) arena = arena_new();
    struct cast cast = cast_of(search->best, arena);
    size_t size = cast.base->n_operations, count = 0;
    struct units units = {cast.base, ARENA_ARRAY(arena, size_t, size)};
    size_t *numbers = ARENA_ARRAY(arena, size_t, size + 1); /* by key, from 1 */
    for (size_t i = 0; i < size; i++) {
        size_t key = cast.fixed[i] ? STAYS : key_of(&cast, i);
        if (key != STAYS && !numbers[key])
            numbers[key] = ++count;
        units.of[i] = key == STAYS ? STAYS : numbers[key] - 1;
    }
    search_minimize(search, count, build_without, &units);
}

static size_t step_key(const struct cast *cast, size_t index)
{
    return cast->base->operations[index]->step ? index : STAYS;
}

/* A stop often goes only with the start after it. */
static size_t step_pair_key(const struct cast *cast, size_t index)
{
    Operation *const *operations = cast->base->operations;
    const Step *step = operations[index]->step;
    if (!step || !(step->start || step->stop || step->kill || *step->cut || *step->mend))
        return STAYS;
    for (size_t i = index; (step->start || *step->mend) && i-- > 0;) {
        const Step *earlier = operations[i]->step;
        if (earlier && (step->start ? earlier->stop || earlier->kill : *earlier->cut != '\0'))
            return i;
    }
    return index;
}

void shrink_steps(struct search *search)
{
    minimize_by(search, step_pair_key);
    minimize_by(search, step_key);
}

static size_t worker_key(const struct cast *cast, size_t index)
{
    Operation *const *operations = cast->base->operations;
    const char *worker = operations[index]->worker;
    bool at_fault = cast->fault < cast->base->n_operations && g_str_equal(worker, operations[cast->fault]->worker);
    if (operations[index]->step || at_fault || g_str_equal(worker, operations[0]->worker))
        return STAYS;
    return g_str_hash(worker) % cast->base->n_operations;
}

void shrink_workers(struct search *search)
{
    if (draft_connections(search->best) > 2)
        minimize_by(search, worker_key);
}

static size_t server_toggle_key(const struct cast *cast, size_t index)
{
    return operation_is_server_wide(opener_of(cast, index)) ? cast->actions.of[index] : STAYS;
}

static size_t session_toggle_key(const struct cast *cast, size_t index)
{
    const Operation *operation = cast->base->operations[index];
    return operation->toggle && !operation_is_server_wide(operation) ? index : STAYS;
}

void shrink_toggles(struct search *search)
{
    minimize_by(search, server_toggle_key);
    minimize_by(search, session_toggle_key);
}

static size_t action_key(const struct cast *cast, size_t index)
{
    const Operation *opener = opener_of(cast, index);
    return opener->step || opener->toggle || in_fault_action(cast, index) ? STAYS : cast->actions.of[index];
}

/* Most other actions rest on the schema and the load, so a range that holds both kinds could never go. */
static size_t work_key(const struct cast *cast, size_t index)
{
    const Operation *opener = opener_of(cast, index);
    return operation_is_housekeeping(opener) || opener->n_makes ? STAYS : action_key(cast, index);
}

void shrink_actions(struct search *search)
{
    if (search->best->n_operations > FEW_OPERATIONS)
        minimize_by(search, work_key);
    minimize_by(search, action_key);
}

const Case *draft_span(const Case *base, size_t count, bool latest, struct arena *arena)
{
    struct cast cast = cast_of(base, arena);
    size_t total = 0;
    size_t *places = ARENA_ARRAY(arena, size_t, cast.actions.n_items); /* among the actions that may go, from 1 */
    for (size_t i = 0; i < cast.actions.n_items; i++)
        places[i] = work_key(&cast, cast.actions.items[i].first) == STAYS ? 0 : ++total;
    if (total < 3 * count)
        return NULL;
    bool *keep = ARENA_ARRAY(arena, bool, base->n_operations);
    for (size_t i = 0; i < base->n_operations; i++) {
        const Operation *operation = base->operations[i];
        size_t place = places[cast.actions.of[i]];
        bool sends_sql = operation->statement || operation->comparison;
        keep[i] = cast.fixed[i] || !sends_sql || !place || (latest ? place + count > total : place <= count);
    }
    return draft_keep(base, keep, arena);
}

/* The short spans go first, since a miss then costs little. */
void shrink_span(struct search *search)
{
    for (size_t count = SHORTEST_SPAN; count < search->best->n_operations; count *= SPAN_GROWTH)
        if (search_try(search, draft_span(search->best, count, true, search->arena)) ||
            search_try(search, draft_span(search->best, count, false, search->arena)))
            return;
}

static size_t table_key(const struct cast *cast, size_t index)
{
    const Operation *operation = cast->base->operations[index];
    bool stays = action_key(cast, index) == STAYS || operation_is_frame(operation) ||
                 (!operation->statement && !operation->comparison);
    return stays ? STAYS : cast->tables[index];
}

/* One table's definition may rest on another's. */
static size_t table_work_key(const struct cast *cast, size_t index)
{
    return operation_is_housekeeping(cast->base->operations[index]) ? STAYS : table_key(cast, index);
}

void shrink_tables(struct search *search)
{
    if (search->best->n_operations <= MANY_OPERATIONS)
        return;
    minimize_by(search, table_work_key);
    minimize_by(search, table_key);
}

static size_t statement_key(const struct cast *cast, size_t index)
{
    const struct action *action = &cast->actions.items[cast->actions.of[index]];
    bool splits = action->first != action->last && !operation_is_server_wide(opener_of(cast, index));
    return splits && !operation_is_frame(cast->base->operations[index]) ? index : STAYS;
}

void shrink_statements(struct search *search)
{
    minimize_by(search, statement_key);
}

static size_t frame_key(const struct cast *cast, size_t index)
{
    return operation_is_frame(cast->base->operations[index]) ? cast->actions.of[index] : STAYS;
}

static size_t savepoint_key(const struct cast *cast, size_t index)
{
    Control control = cast->base->operations[index]->control;
    return control == CONTROL__SAVEPOINT || control == CONTROL__ROLLBACK_TO || control == CONTROL__RELEASE ? index
                                                                                                           : STAYS;
}

static const Case *build_without_pauses(const Case *base, struct arena *arena)
{
    Case *draft = draft_copy(base, arena);
    bool paused = false;
    for (size_t i = 0; i < draft->n_operations; i++) {
        if (draft->operations[i]->pause_ms && !(i >= 2 && operation_is_server_wide(draft->operations[i - 2]))) {
            draft_own_operation(draft, i, arena)->pause_ms = 0;
            paused = true;
        }
    }
    return paused ? draft : NULL;
}

void shrink_transactions(struct search *search)
{
    search_try(search, build_without_pauses(search->best, search->arena));
    minimize_by(search, frame_key);
    minimize_by(search, savepoint_key);
}

static bool try_keeping(struct search *search, bool (*keeps)(const struct cast *cast, size_t index), const bool *mask)
{
    struct cast cast = cast_of(search->best, search->arena);
    bool *keep = ARENA_ARRAY(search->arena, bool, cast.base->n_operations);
    for (size_t i = 0; i < cast.base->n_operations; i++)
        keep[i] = cast.fixed[i] || (keeps ? keeps(&cast, i) : mask[i]);
    const Case *draft = draft_keep(cast.base, keep, search->arena);
    return search_try(search, draft->n_operations < cast.base->n_operations ? draft : NULL);
}

/* What came after the fault stays only if it ends a transaction that the fault may have waited for. */
static bool is_timely(const struct cast *cast, size_t index)
{
    if (index <= cast->fault)
        return true;
    const Operation *operation = cast->base->operations[index], *fault = cast->base->operations[cast->fault];
    return !in_fault_action(cast, index) &&
           (operation->started < fault->ended || cast->actions.items[cast->actions.of[index]].first < cast->fault);
}

static bool has_effect(const struct cast *cast, size_t index)
{
    const Operation *operation = cast->base->operations[index];
    bool unanswered = g_str_equal(operation->result, "unknown");
    return !operation_failed(operation) || unanswered || operation_is_frame(operation);
}

static bool is_no_toggle(const struct cast *cast, size_t index)
{
    return !opener_of(cast, index)->toggle;
}

static bool is_not_server_wide(const struct cast *cast, size_t index)
{
    return server_toggle_key(cast, index) == STAYS;
}

void shrink_all_toggles(struct search *search)
{
    if (!try_keeping(search, is_no_toggle, NULL))
        try_keeping(search, is_not_server_wide, NULL);
}

void shrink_bystanders(struct search *search)
{
    try_keeping(search, is_timely, NULL);
    size_t fault = draft_fault(search->best);
    if (!try_keeping(search, NULL, names_related(search->best, fault, false, search->arena)))
        try_keeping(search, NULL, names_related(search->best, fault, true, search->arena));
    try_keeping(search, has_effect, NULL);
}
