#include "agent/reduce/judge.h"

#include "agent/reduce/draft.h"
#include "agent/reduce/names.h"
#include "common/signature.h"

bool judge_invalid_sql_gives(const Finding *finding)
{
    return g_str_equal(finding->check, "unexpected-error");
}

size_t judge_witness(const Take *take, const Finding *finding)
{
    size_t index = 0;
    while (index < take->n_operations && (!finding->sequence || take->operations[index]->started != finding->sequence))
        index++;
    return index;
}

static bool is_same(const Case *played, const Take *take, const Finding *seen)
{
    const Finding *wanted = played->finding;
    if (!signature_same_failure(wanted, seen) || (*seen->excuse && !*wanted->excuse))
        return false;
    /* These signatures say too little to tell two failures apart, so the same operation must see it. */
    size_t fault = draft_fault(played);
    bool vague = wanted->kind == FINDING_KIND__WRONG_RESULT || judge_invalid_sql_gives(wanted);
    if (vague && fault < played->n_operations && judge_witness(take, seen) != fault)
        return false;
    return !judge_invalid_sql_gives(wanted) || g_str_equal(wanted->message, seen->message);
}

Finding *judge_take(const Case *played, const Take *take)
{
    for (size_t i = 0; i < take->n_findings; i++)
        if (is_same(played, take, take->findings[i]))
            return take->findings[i];
    return NULL;
}

Finding *judge_other_fault(const Case *played, const Take *take)
{
    size_t fault = draft_fault(played);
    for (size_t i = 0; i < take->n_findings && fault < played->n_operations; i++) {
        Finding *seen = take->findings[i];
        bool plain_fault = seen->kind == FINDING_KIND__CRASH ||
                           (seen->kind == FINDING_KIND__INTERNAL_ERROR && !judge_invalid_sql_gives(seen));
        if (plain_fault && judge_witness(take, seen) == fault)
            return seen;
    }
    return NULL;
}

static bool makes_what_is_named(const Operation *operation, const Operation *fault, const Finding *finding,
                                struct arena *arena)
{
    for (size_t i = 0; i < operation->n_makes; i++)
        if (operation_mentions(fault, operation->makes[i], arena) ||
            text_has_word(finding->message, operation->makes[i]))
            return true;
    return false;
}

bool *judge_protected(const Case *draft, struct arena *arena)
{
    bool *protected = ARENA_ARRAY(arena, bool, draft->n_operations);
    size_t fault = draft_fault(draft);
    if (draft->finding->kind == FINDING_KIND__ASSERT) {
        for (size_t i = 0; i < draft->n_operations; i++)
        protected[i] = draft->operations[i]->step && draft->operations[i]->step->sql;
    } else if (fault < draft->n_operations &&
               (judge_invalid_sql_gives(draft->finding) || draft->operations[fault]->counts_faults)) {
        struct actions actions = draft_actions(draft, arena);
        for (size_t i = 0; i <= fault; i++)
        protected[i] = i == fault || (actions.of[i] == actions.of[fault] && !operation_failed(draft->operations[i])) ||
                       makes_what_is_named(draft->operations[i], draft->operations[fault], draft->finding, arena);
    }
    return protected;
}
