/* Big leaps, which take one play each. */
#include <stdlib.h>
#include <string.h>

#include "agent/reduce/draft.h"
#include "agent/reduce/judge.h"
#include "agent/reduce/names.h"
#include "agent/reduce/passes.h"
#include "agent/reduce/timing.h"

enum {
    MOST_SUSPECTS = 5,
    RECENT_OPERATIONS = 200,
    MOST_RIVALS = 6,
    WHOLE_ROUNDS = 3,
    REDUCED_ROUNDS = 12,
    GUESS_PERCENT = 15,
    ALL_GUESSES_PERCENT = 35,
    ALL_TIMINGS_PERCENT = 45,
    WHOLE_PERCENT = 90
};

/* How much of what came before the fault a guess keeps. */
enum depth { DEPTH_LOAD, DEPTH_DEFINITIONS, DEPTH_WRITES, DEPTH_ALL };

/* What a guess keeps of the roll and the server-wide toggles. As a session's settings, they shrink without a boot. */
enum tuning { TUNING_NONE, TUNING_SESSION, TUNING_SERVER };

struct guess {
    const Case *base;
    struct actions actions;
    size_t fault;
    const bool *related; /* with the sources of writes */
    const bool *protected;
    enum depth depth;
    enum tuning tuning;
    const struct action *rival; /* stays on its own connection, and commits only once the fault has started */
};

static bool is_wanted(const struct guess *guess, size_t index)
{
    const Operation *operation = guess->base->operations[index], *fault = guess->base->operations[guess->fault];
    const Operation *opener = guess->base->operations[guess->actions.items[guess->actions.of[index]].first];
    if (guess->protected[index])
        return true;
    if (operation_is_server_wide(opener))
        return guess->tuning == TUNING_SERVER && g_str_equal(opener->node, fault->node);
    if (operation->toggle)
        return g_str_equal(operation->worker, fault->worker);
    /* A query can leave something behind in its session. */
    if (operation_reads(operation))
        return guess->depth == DEPTH_ALL && index + RECENT_OPERATIONS > guess->fault &&
               g_str_equal(operation->worker, fault->worker);
    if (!operation->statement)
        return false;
    if (guess->depth == DEPTH_ALL)
        return true;
    return guess->related[index] && (guess->depth == DEPTH_WRITES || operation_is_housekeeping(operation) ||
                                     (guess->depth == DEPTH_DEFINITIONS && (operation->n_makes || operation->n_drops)));
}

static void append(Case *draft, Operation *operation, const char *worker, struct arena *arena)
{
    ARENA_PUSH(arena, draft, operations, operation);
    Operation *copy = draft_own_operation(draft, draft->n_operations - 1, arena);
    copy->worker = (char *)worker;
    copy->pause_ms = 0;
}

/* Appends the operations of `action` that come before the index `end`, all of them or those that are wanted. */
static void append_action(Case *draft, const struct guess *guess, const struct action *action, size_t end, bool all,
                          const char *worker, struct arena *arena)
{
    size_t start = draft->n_operations;
    bool useful = all;
    for (size_t i = action->first; i <= action->last && i < end; i++) {
        Operation *operation = guess->base->operations[i];
        if (&guess->actions.items[guess->actions.of[i]] != action)
            continue;
        if (operation_failed(operation) && i != guess->fault && operation_is_housekeeping(operation))
            continue;
        if (all || operation_is_frame(operation) || is_wanted(guess, i)) {
            useful |= !operation_is_frame(operation);
            append(draft, operation, worker, arena);
        }
    }
    if (!useful)
        draft->n_operations = start;
    else if (draft->n_operations > start)
        draft->operations[start]->opens_action = true;
}

/* Every action that was over before the fault, in the order in which they ended. */
static void append_history(Case *draft, const struct guess *guess, const char *worker, struct arena *arena)
{
    for (size_t i = 0; i < guess->fault; i++) {
        const struct action *action = &guess->actions.items[guess->actions.of[i]];
        bool undone = action->failed && !operation_is_housekeeping(guess->base->operations[i]) && !guess->protected[i];
        if (action->last == i && action != guess->rival && !undone)
            append_action(draft, guess, action, i + 1, false, worker, arena);
    }
}

/* Appends the rival but for its commit, which is returned. */
static Operation *append_rival(Case *draft, const struct guess *guess, struct arena *arena)
{
    Operation *first = guess->base->operations[guess->rival->first];
    Operation *last = guess->base->operations[guess->rival->last];
    size_t start = draft->n_operations;
    if (!operation_is_frame(first))
        append(draft, operation_beside(first, "BEGIN", CONTROL__BEGIN, arena), first->worker, arena);
    append_action(draft, guess, guess->rival, guess->rival->last + !operation_is_frame(last), true, first->worker,
                  arena);
    for (size_t i = start; i < draft->n_operations; i++)
        draft->operations[i]->opens_action = i == start;
    return operation_is_frame(last) ? last : operation_beside(first, "COMMIT", CONTROL__COMMIT, arena);
}

static bool reaches_sessions(const Operation *operation, const Operation *fault)
{
    return operation->toggle && operation->toggle->mechanism == MECHANISM__RELOAD && !operation_failed(operation) &&
           g_str_equal(operation->node, fault->node);
}

/* The server refuses those that are not a session's to set, which does no harm. */
static void tune_session(Case *draft, const struct guess *guess, struct arena *arena)
{
    Operation *const *operations = guess->base->operations;
    struct settings settings = {0};
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    for (size_t i = guess->fault; i-- > 0;)
        if (reaches_sessions(operations[i], operations[guess->fault]) &&
            g_hash_table_add(seen, operations[i]->toggle->setting->name))
            ARENA_PUSH(arena, &settings, items, operations[i]->toggle->setting);
    for (size_t i = 0; draft->n_rolls > 0 && i < draft->rolls[0]->n_startup; i++)
        if (g_hash_table_add(seen, draft->rolls[0]->startup[i]->name))
            ARENA_PUSH(arena, &settings, items, draft->rolls[0]->startup[i]);
    draft_prepend_toggles(draft, MECHANISM__SESSION, settings, arena);
}

static const Case *build(const struct guess *guess, struct arena *arena)
{
    Operation *fault = guess->base->operations[guess->fault];
    Case *draft = draft_copy(guess->base, arena);
    draft->n_operations = 0;
    draft->racing = false;
    append_history(draft, guess, fault->worker, arena);
    const struct action *own = &guess->actions.items[guess->actions.of[guess->fault]];
    append_action(draft, guess, own, guess->fault, !operation_is_housekeeping(fault), fault->worker, arena);
    Operation *commit = guess->rival ? append_rival(draft, guess, arena) : NULL;
    size_t at = draft->n_operations;
    append(draft, fault, fault->worker, arena);
    if (commit)
        append(draft, commit, commit->worker, arena);
    draft_renumber(draft, at, arena);

    bool *all = memset(ARENA_ARRAY(arena, bool, draft->n_operations), true, draft->n_operations);
    draft = draft_keep(draft, all, arena);
    draft_one_node(draft, guess->base->finding->node, arena);
    if (guess->tuning == TUNING_SESSION)
        tune_session(draft, guess, arena);
    for (size_t i = 0; guess->tuning != TUNING_SERVER && i < draft->n_rolls; i++)
        draft->rolls[i]->n_startup = 0;
    return draft;
}

static struct guess guess_for(const Case *base, size_t fault, struct arena *arena)
{
    return (struct guess){.base = base,
                          .actions = draft_actions(base, arena),
                          .fault = fault,
                          .related = names_related(base, fault, true, arena),
                          .protected = judge_protected(base, arena)};
}

/* The whole case is the likeliest to show the failure, so it must get its turn. */
static bool may_guess(const struct search *search)
{
    return !search_has_spent(search, ALL_GUESSES_PERCENT);
}

static bool try_guess(struct search *search, const struct guess *guess, size_t *last_size)
{
    const Case *draft = build(guess, search->arena);
    bool repeated = draft->n_operations == *last_size;
    *last_size = draft->n_operations;
    return !repeated && may_guess(search) && search_guess(search, draft, GUESS_PERCENT);
}

/* These all play on one server with stock settings. */
static bool try_on_stock(struct search *search, struct guess guess)
{
    size_t sizes[TUNING_SERVER] = {0};
    for (guess.depth = DEPTH_LOAD; guess.depth <= DEPTH_WRITES; guess.depth++)
        for (guess.tuning = TUNING_NONE; guess.tuning < TUNING_SERVER; guess.tuning++)
            if (try_guess(search, &guess, &sizes[guess.tuning]))
                return true;
    return false;
}

static bool try_as_recorded(struct search *search, struct guess guess)
{
    size_t size = 0;
    guess.tuning = TUNING_SERVER;
    for (guess.depth = DEPTH_LOAD; guess.depth <= DEPTH_ALL; guess.depth++)
        if (try_guess(search, &guess, &size))
            return true;
    return false;
}

/* Whether the action writes to the fault's objects, and was under way at some time while the fault was. */
static bool is_rival(const struct guess *guess, const struct action *action, const bool *related)
{
    Operation *const *operations = guess->base->operations;
    const Operation *fault = operations[guess->fault], *first = operations[action->first];
    const Operation *own = operations[guess->actions.items[guess->actions.of[guess->fault]].first];
    uint64_t ended = operations[action->last]->ended;
    if (g_str_equal(first->worker, fault->worker) || !first->statement || first->toggle ||
        (ended && ended < own->started) || (fault->ended && first->started > fault->ended))
        return false;
    for (size_t i = action->first; i <= action->last; i++)
        if (&guess->actions.items[guess->actions.of[i]] == action && related[i] && !operation_is_frame(operations[i]))
            return true;
    return false;
}

/* A race between two statements is hard to time, but holding one's transaction open is not. */
static bool try_rivals(struct search *search, struct guess guess, enum depth depth, enum tuning tuning,
                       struct arena *arena)
{
    const bool *related = names_related(guess.base, guess.fault, false, arena);
    guess.tuning = tuning;
    guess.depth = depth;
    unsigned tried = 0;
    for (size_t i = guess.actions.n_items; i-- > 0 && tried < MOST_RIVALS && may_guess(search);) {
        guess.rival = &guess.actions.items[i];
        if (!is_rival(&guess, guess.rival, related))
            continue;
        tried++;
        if (search_guess(search, build(&guess, search->arena), GUESS_PERCENT))
            return true;
    }
    return false;
}

static bool is_in_evidence(const Finding *finding, const Operation *operation)
{
    g_autofree char *start = g_strndup(operation->statement ? operation->statement->sql : "", 200);
    for (size_t i = 0; *start && i < finding->n_evidence; i++)
        if (strstr(finding->evidence[i]->value, start))
            return true;
    return false;
}

struct suspects {
    struct guess items[MOST_SUSPECTS];
    size_t count;
};

/* A crash may leave several statements without an answer. Those from before a step lost theirs to the step. */
static struct suspects find_suspects(const Case *base, struct arena *arena)
{
    struct suspects suspects = {0};
    size_t fault = draft_fault(base);
    if (fault < base->n_operations && (base->operations[fault]->statement || base->operations[fault]->comparison))
        suspects.items[suspects.count++] = guess_for(base, fault, arena);
    for (int named = 1; named >= 0 && base->finding->kind == FINDING_KIND__CRASH; named--)
        for (size_t i = base->n_operations; i-- > 0 && !base->operations[i]->step && suspects.count < MOST_SUSPECTS;)
            if (i != fault && g_str_equal(base->operations[i]->result, "unknown") &&
                is_in_evidence(base->finding, base->operations[i]) == named)
                suspects.items[suspects.count++] = guess_for(base, i, arena);
    return suspects;
}

static const enum timing likeliest_timings[] = {TIMING_HELD, TIMING_RACING, TIMING_LINGERING, TIMING_IN_ORDER};

static bool try_timings(struct search *search, const Case *base, size_t count, unsigned percent)
{
    if (!base || draft_connections(base) < 2)
        return search_guess(search, base, percent);
    for (size_t i = 0; i < count && (percent == WHOLE_PERCENT || !search_has_spent(search, ALL_TIMINGS_PERCENT)); i++)
        if (search_guess(search, timing_apply(base, likeliest_timings[i], search->arena), percent))
            return true;
    return false;
}

static bool try_last_moments(struct search *search, const Case *base)
{
    for (size_t count = SHORTEST_SPAN; count < base->n_operations && may_guess(search); count *= SPAN_GROWTH)
        if (try_timings(search, draft_span(base, count, true, search->lasting), 2, GUESS_PERCENT))
            return true;
    return false;
}

static bool try_suspects(struct search *search, const Case *base, const Case *sliced)
{
    struct arena *arena = search->lasting;
    struct suspects suspects = find_suspects(base, arena);
    /* What a log tells of was mostly done a moment before, and perhaps by a query. */
    if (suspects.count == 0)
        return base->finding->kind == FINDING_KIND__SERVER_LOG && try_last_moments(search, base);
    for (size_t i = 0; i < suspects.count; i++)
        if (try_on_stock(search, suspects.items[i]))
            return true;
    if (try_rivals(search, suspects.items[0], DEPTH_DEFINITIONS, TUNING_NONE, arena))
        return true;
    for (size_t i = 0; i < suspects.count; i++)
        if (try_as_recorded(search, suspects.items[i]))
            return true;
    return try_last_moments(search, sliced) ||
           try_rivals(search, suspects.items[0], DEPTH_WRITES, TUNING_SERVER, arena);
}

/* On one node and with no step, so that its drafts need no boot. NULL if the failure likely needs more. */
static const Case *build_bare(const Case *sliced, struct arena *arena)
{
    FindingKind kind = sliced->finding->kind;
    bool no_witness = draft_fault(sliced) == sliced->n_operations;
    if (kind == FINDING_KIND__REPLICATION || kind == FINDING_KIND__ASSERT || kind == FINDING_KIND__START_FAILURE ||
        (kind == FINDING_KIND__CRASH && no_witness) ||
        (sliced->spec->scenario->n_nodes < 2 && !draft_has_steps(sliced)))
        return NULL;
    bool *keep = ARENA_ARRAY(arena, bool, sliced->n_operations);
    for (size_t i = 0; i < sliced->n_operations; i++)
        keep[i] = !sliced->operations[i]->step;
    Case *draft = draft_keep(sliced, keep, arena);
    draft_one_node(draft, draft->finding->node, arena);
    return draft;
}

bool guess_first_draft(struct search *search)
{
    const Case *base = search->best;
    if (base->finding->reduced) {
        for (unsigned i = 0; i < REDUCED_ROUNDS && (i == 0 || search->played); i++)
            if (search_guess(search, base, WHOLE_PERCENT))
                return true;
        return false;
    }
    const Case *sliced =
        draft_keep(base, names_related(base, draft_fault(base), true, search->lasting), search->lasting);
    const Case *bare = build_bare(sliced, search->lasting);
    if (try_suspects(search, base, bare ? bare : sliced) || try_timings(search, bare, 3, GUESS_PERCENT))
        return true;
    /* The shorter the slice is, the more turns it gets before each of the whole case's. */
    size_t turns = CLAMP(base->n_operations / (4 * sliced->n_operations + 1), 1, WHOLE_ROUNDS) + 1;
    for (size_t i = 1; i <= WHOLE_ROUNDS * turns && (i <= turns || search->played); i++)
        if (try_timings(search, i % turns ? sliced : base, G_N_ELEMENTS(likeliest_timings), WHOLE_PERCENT))
            return true;
    return false;
}

/* Whole actions in the order in which they ended, with the steps between them. */
static const Case *build_serial(const Case *base, struct arena *arena)
{
    struct guess guess = {.base = base, .actions = draft_actions(base, arena), .fault = draft_fault(base)};
    const char *worker = base->operations[MIN(guess.fault, base->n_operations - 1)]->worker;
    Case *draft = draft_copy(base, arena);
    draft->n_operations = 0;
    draft->racing = false;
    for (size_t i = 0; i < base->n_operations; i++)
        if (guess.actions.items[guess.actions.of[i]].last == i)
            append_action(draft, &guess, &guess.actions.items[guess.actions.of[i]], i + 1, true, worker, arena);
    draft_renumber(draft, draft_fault(draft), arena);
    return draft;
}

/* Housekeeping needs no connection of its own. */
static const Case *build_merged(const Case *base, const char *from, const char *to, struct arena *arena)
{
    Case *draft = draft_copy(base, arena);
    for (size_t i = 0; i < draft->n_operations; i++)
        if (g_str_equal(draft->operations[i]->worker, from))
            draft_own_operation(draft, i, arena)->worker = (char *)to;
    return draft;
}

void guess_steady_timing(struct search *search)
{
    static const enum timing steady[] = {TIMING_LINGERING, TIMING_HELD, TIMING_IN_ORDER};
    for (size_t i = 0; i < G_N_ELEMENTS(steady) && search->best->racing; i++)
        search_try(search, timing_apply(search->best, steady[i], search->arena));
}

void guess_one_connection(struct search *search)
{
    const Case *base = search->best;
    size_t connections = draft_connections(base);
    if (connections < 2)
        return;
    const Case *serial = build_serial(base, search->arena);
    if (search_try(search, draft_connections(serial) < connections ? serial : NULL))
        return;
    const Operation *first = base->operations[0], *last = base->operations[base->n_operations - 1];
    if (operation_is_housekeeping(first) && last->statement && !g_str_equal(first->worker, last->worker))
        search_try(search, build_merged(search->best, first->worker, last->worker, search->arena));
}
