#include "agent/reduce/timing.h"

#include "agent/executor/epochs.h"
#include "agent/executor/transcript.h"
#include "agent/reduce/draft.h"

/* Whether it may count on every worker's being idle. */
static bool is_barrier(const Operation *operation)
{
    return !(operation->statement || operation->comparison) || operation_is_housekeeping(operation) ||
           g_str_equal(operation->action, ACTION_VERIFY) || g_str_equal(operation->action, ACTION_TEARDOWN);
}

/* The start of the first operation that must wait for the one at `index` to commit. */
static uint64_t commit_time(const Case *base, size_t index, enum timing timing)
{
    const Operation *write = base->operations[index];
    for (size_t i = index + 1; i < base->n_operations; i++) {
        const Operation *later = base->operations[i];
        bool waits = timing == TIMING_HELD || is_barrier(later) || g_str_equal(later->worker, write->worker);
        if (waits && later->started > write->ended)
            return later->started;
    }
    return UINT64_MAX;
}

static Operation *add_at(Case *draft, Operation *operation, uint64_t time, struct arena *arena)
{
    ARENA_PUSH(arena, draft, operations, operation);
    Operation *copy = draft_own_operation(draft, draft->n_operations - 1, arena);
    copy->started = time;
    copy->pause_ms = 0;
    return copy;
}

/* Returns the copy of the operation itself. A write that is not `framed` gets a transaction around it. */
static Operation *add_held(Case *draft, const Case *base, size_t index, bool framed, enum timing timing,
                           struct arena *arena)
{
    static const char *const writes[] = {"INSERT", "UPDATE", "DELETE", "MERGE", "REPLACE", NULL};
    Operation *operation = base->operations[index];
    bool commits = operation->control == CONTROL__COMMIT || operation->control == CONTROL__COMMIT_PREPARED;
    bool lone_write = !framed && operation->statement && sql_begins_with(operation->statement->sql, writes);
    bool may_hold = (commits || lone_write) && !operation_failed(operation) && !is_barrier(operation) &&
                    index + 1 < base->n_operations;
    uint64_t time = may_hold ? commit_time(base, index, timing) : 0;
    if (!may_hold || time == base->operations[index + 1]->started)
        return add_at(draft, operation, operation->started, arena);
    if (commits)
        return add_at(draft, operation, time, arena);
    add_at(draft, operation_beside(operation, "BEGIN", CONTROL__BEGIN, arena), operation->started, arena)
        ->opens_action = operation->opens_action;
    Operation *write = add_at(draft, operation, operation->started, arena);
    write->opens_action = false;
    add_at(draft, operation_beside(operation, "COMMIT", CONTROL__COMMIT, arena), time, arena);
    return write;
}

static int compare_starts(const void *a, const void *b, void *data G_GNUC_UNUSED)
{
    uint64_t left = (*(Operation *const *)a)->started, right = (*(Operation *const *)b)->started;
    return (left > right) - (left < right);
}

Case *timing_apply(const Case *base, enum timing timing, struct arena *arena)
{
    Case *draft = draft_copy(base, arena);
    draft->racing = timing == TIMING_RACING;
    if (timing >= TIMING_RACING)
        return draft;
    struct actions actions = draft_actions(base, arena);
    bool *framed = ARENA_ARRAY(arena, bool, actions.n_items);
    const Operation *at_fault = NULL;
    draft->n_operations = 0;
    for (size_t i = 0, fault = draft_fault(base); i < base->n_operations; i++) {
        framed[actions.of[i]] |= operation_is_frame(base->operations[i]);
        const Operation *copy = add_held(draft, base, i, framed[actions.of[i]], timing, arena);
        at_fault = i == fault ? copy : at_fault;
    }
    /* The sort is stable, so a commit comes before the operation that waits for it. */
    g_qsort_with_data(draft->operations, (int)draft->n_operations, sizeof(Operation *), compare_starts, NULL);
    size_t fault = 0;
    while (fault < draft->n_operations && draft->operations[fault] != at_fault)
        fault++;
    draft_renumber(draft, fault, arena);
    return draft;
}
