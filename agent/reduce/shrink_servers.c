/* Passes that change which servers run, and how they start. */
#include <string.h>

#include "agent/reduce/draft.h"
#include "agent/reduce/passes.h"
#include "agent/vars/setting.h"
#include "common/message.h"

enum { FEW_SETTINGS = 8 };

void shrink_nodes(struct search *search)
{
    for (size_t node = search->best->spec->scenario->n_nodes; node-- > 0;)
        search_try(search, draft_without_node(search->best, node, search->arena));
    if (search->best->spec->scenario->n_nodes > 1 && !draft_has_steps(search->best)) {
        Case *draft = draft_copy(search->best, search->arena);
        draft_one_node(draft, draft->finding->node, search->arena);
        search_try(search, draft);
    }
}

/* Filters lists of pointers as if they were one. With no `keep`, it only counts. */
struct sieve {
    const bool *keep;
    size_t seen;
};

static void sift(struct sieve *sieve, void *items, size_t *count)
{
    void **list = items;
    size_t kept = 0;
    for (size_t i = 0; i < *count; i++, sieve->seen++)
        if (!sieve->keep || sieve->keep[sieve->seen])
            list[kept++] = list[i];
    *count = kept;
}

#define SIFT(sieve, owner, field) sift(sieve, (void *)(owner)->field, &(owner)->n_##field)

static void sift_rolls(struct sieve *sieve, Case *draft)
{
    for (size_t i = 0; i < draft->n_rolls; i++)
        SIFT(sieve, draft->rolls[i], startup);
}

static void sift_config(struct sieve *sieve, Case *draft)
{
    Scenario *scenario = draft->spec->scenario;
    SIFT(sieve, scenario, config);
    for (size_t i = 0; i < scenario->n_nodes; i++)
        SIFT(sieve, scenario->nodes[i], config);
    SIFT(sieve, draft->spec, pinned);
}

static void sift_settings(struct sieve *sieve, Case *draft)
{
    sift_config(sieve, draft);
    sift_rolls(sieve, draft);
}

static void sift_setup(struct sieve *sieve, Case *draft)
{
    Scenario *scenario = draft->spec->scenario;
    for (size_t i = 0; i < scenario->n_nodes; i++) {
        SIFT(sieve, scenario->nodes[i], files);
        SIFT(sieve, scenario->nodes[i], init_args);
        SIFT(sieve, scenario->nodes[i], setup);
    }
    SIFT(sieve, scenario, setup);
    SIFT(sieve, scenario, connection_setup);
}

struct lists {
    const Case *base;
    void (*sift)(struct sieve *sieve, Case *draft);
};

static Case *sifted(const struct lists *lists, struct sieve *sieve, struct arena *arena)
{
    Case *draft = draft_copy(lists->base, arena);
    draft_own_head(draft, arena);
    lists->sift(sieve, draft);
    return draft;
}

static const Case *build_sifted(const bool *keep, void *data, struct arena *arena)
{
    return sifted(data, &(struct sieve){keep, 0}, arena);
}

static void minimize_lists(struct search *search, void (*sift_lists)(struct sieve *sieve, Case *draft))
{
    struct lists lists = {search->best, sift_lists};
    struct sieve counter = {0};
    sifted(&lists, &counter, search->arena);
    search_minimize(search, counter.seen, build_sifted, &lists);
}

/* The scenario's own variables must exist on the server, so they would hold on to the set-up that brings them. */
static const Case *build_without_variables(const Case *base, struct arena *arena)
{
    if (!base->spec->scenario->variables || base->spec->scenario->variables->n_extend == 0)
        return NULL;
    Case *draft = draft_copy(base, arena);
    draft_own_head(draft, arena);
    draft->spec->scenario->variables->n_extend = 0;
    return draft;
}

void shrink_whole_roll(struct search *search)
{
    Case *draft = draft_copy(search->best, search->arena);
    draft_own_head(draft, search->arena);
    size_t rolled = 0;
    for (size_t i = 0; i < draft->n_rolls; i++) {
        rolled += draft->rolls[i]->n_startup;
        draft->rolls[i]->n_startup = 0;
    }
    search_try(search, rolled > FEW_SETTINGS ? draft : NULL);
}

void shrink_configuration(struct search *search)
{
    minimize_lists(search, sift_rolls);
    search_try(search, build_without_variables(search->best, search->arena));
    if (search->best->finding->kind != FINDING_KIND__ASSERT)
        minimize_lists(search, sift_setup);
    minimize_lists(search, sift_config);
}

static bool try_as_toggle(struct search *search, Setting *setting, size_t index, size_t count, Mechanism mechanism)
{
    bool *keep = memset(ARENA_ARRAY(search->arena, bool, count), true, count);
    keep[index] = false;
    Case *draft = sifted(&(struct lists){search->best, sift_settings}, &(struct sieve){keep, 0}, search->arena);
    draft_prepend_toggles(draft, mechanism, (struct settings){&setting, 1}, search->arena);
    return search_try(search, draft);
}

static const Case *build_for_session(const Case *base, size_t index, struct arena *arena)
{
    struct actions actions = draft_actions(base, arena);
    bool *keep = ARENA_ARRAY(arena, bool, base->n_operations);
    for (size_t i = 0; i < base->n_operations; i++)
        keep[i] = actions.of[i] != actions.of[index];
    Case *draft = draft_keep(base, keep, arena);
    if (draft->n_operations == 0)
        return NULL;
    draft_prepend_toggles(draft, MECHANISM__SESSION, (struct settings){&base->operations[index]->toggle->setting, 1},
                          arena);
    return draft;
}

void shrink_mechanisms(struct search *search)
{
    const Case *base = search->best;
    if (draft_connections(base) != 1 || draft_has_steps(base) || base->spec->scenario->n_nodes > 1)
        return;
    for (size_t i = base->n_operations; i-- > 0;)
        if (operation_is_server_wide(search->best->operations[i]) &&
            search_try(search, build_for_session(search->best, i, search->arena)))
            i = search->best->n_operations;

    g_autoptr(Arena) arena = arena_new();
    struct settings settings = draft_startup_settings(search->best, NULL, arena);
    for (size_t i = settings.n_items, count = i; i-- > 0;)
        count -= try_as_toggle(search, settings.items[i], i, count, MECHANISM__SESSION) ||
                 try_as_toggle(search, settings.items[i], i, count, server_wide_mechanism(base->server->flavor));
}
