#include "agent/reduce/narrow.h"

#include "agent/reduce/passes.h"
#include "agent/reduce/tree.h"
#include "common/message.h"

struct asker {
    struct player player;
    difference_test *differs;
    void *data;
};

static Take *play(struct player *player, const Case *draft, struct terms terms G_GNUC_UNUSED, struct arena *arena)
{
    const struct asker *asker = (struct asker *)player;
    Take *take = MESSAGE_NEW(arena, take);
    ARENA_PUSH(arena, take, operations, draft->operations[0]);
    if (asker->differs(draft->operations[0]->comparison, asker->data))
        ARENA_PUSH(arena, take, findings, draft->finding);
    return take;
}

static const Case *case_of(const Comparison *pair, struct arena *arena)
{
    Case *start = MESSAGE_NEW(arena, case);
    Operation *operation = MESSAGE_NEW(arena, operation);
    operation->comparison = message_copy(arena, pair);
    tree_normalize(operation, arena);
    ARENA_PUSH(arena, start, operations, operation);
    start->finding = MESSAGE_NEW(arena, finding);
    start->finding->kind = FINDING_KIND__WRONG_RESULT;
    start->finding->sequence = operation->started = 1;
    return start;
}

Comparison *narrow_pair(const Comparison *pair, difference_test *differs, void *data, uint64_t budget_ms,
                        struct arena *arena)
{
    struct asker asker = {{.play = play}, differs, data};
    struct search search;
    search_init(&search, case_of(pair, arena), &asker.player, budget_ms);
    for (uint64_t before = UINT64_MAX; search.gains != before;) {
        before = search.gains;
        shrink_fault_tree(&search);
        shrink_sides(&search);
    }
    Comparison *smallest = search_over(&search) ? NULL : message_copy(arena, search.best->operations[0]->comparison);
    search_clear(&search);
    return smallest;
}
