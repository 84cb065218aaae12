#include "agent/reduce/search.h"

#include <string.h>

#include "agent/reduce/draft.h"
#include "agent/reduce/judge.h"
#include "common/message.h"
#include "common/signature.h"

enum {
    DOUBTFUL_RUNS = 3, /* to find out whether a failure is unsteady */
    UNSTEADY_RUNS = 6,
    BOOTS_BETWEEN_CONFIRMATIONS = 10,
    MISSES_BEFORE_CONTROL = 4,
    FEW_PLAYS = 25, /* in the whole budget */
    MOST_NEEDED = 5,
    MOST_PATIENCE = 16,
    SLACK_US = 1500000, /* a draft may take this much longer than three times the best */
    CLEAN_UP_US = 200000,
};

void search_init(struct search *search, const Case *start, struct player *player, uint64_t budget_ms)
{
    int64_t budget_us = (int64_t)budget_ms * 1000;
    *search = (struct search){.best = start,
                              .start = start,
                              .arena = arena_new(),
                              .lasting = arena_new(),
                              .player = player,
                              .deadline = g_get_monotonic_time() + budget_us - MIN(budget_us / 20, CLEAN_UP_US),
                              .budget_us = budget_us,
                              .needed = 1,
                              .patience = 1,
                              .reuse = true,
                              .held = g_ptr_array_new_with_free_func((GDestroyNotify)arena_free)};
}

void search_clear(struct search *search)
{
    g_ptr_array_unref(search->held);
    arena_free(search->arena);
    arena_free(search->lasting);
    arena_free(search->confirmed_arena);
}

static bool is_unsteady(const struct search *search)
{
    return search->patience > 1 || search->needed > 1 || search->best->racing;
}

bool search_may_be_unsteady(const struct search *search)
{
    return is_unsteady(search) || draft_connections(search->best) > 1 || draft_has_steps(search->best);
}

/* A case that takes long to play must spend its few plays on shrinking. */
static bool is_slow(const struct search *search)
{
    return search->fresh_us > search->budget_us / FEW_PLAYS;
}

bool search_confirmation_due(const struct search *search)
{
    return search->gains != search->confirmed_gains &&
           ((is_unsteady(search) && !is_slow(search)) ||
            g_get_monotonic_time() - search->confirmed_at > BOOTS_BETWEEN_CONFIRMATIONS * search->fresh_us);
}

static int64_t closing_time(const struct search *search)
{
    int64_t plays = is_slow(search) ? 1 : 3;
    return search->deadline - MIN(search->budget_us / 4, plays * MAX(search->fresh_us, search->play_us));
}

bool search_over(const struct search *search)
{
    return g_get_monotonic_time() >= closing_time(search);
}

bool search_has_spent(const struct search *search, unsigned percent)
{
    return search->deadline - g_get_monotonic_time() < search->budget_us / 100 * (100 - percent);
}

/* `draft` with the results and the finding of a take that showed its failure. */
static const Case *as_played(const Case *draft, const Take *take, Finding *seen, struct arena *arena)
{
    Case *played = draft_copy(draft, arena);
    for (size_t i = 0; i < MIN(take->n_operations, played->n_operations); i++)
        if (!g_str_equal(played->operations[i]->result, take->operations[i]->result))
            draft_own_operation(played, i, arena)->result = take->operations[i]->result;
    size_t witness = judge_witness(take, seen);
    seen->sequence = witness < take->n_operations ? played->operations[witness]->started : 0;
    played->finding = seen;
    return played;
}

/* What is known of the plays in which a draft showed the failure. */
struct record {
    int64_t played_us;
    bool fresh;
};

static void note_neighbor(struct search *search, const Finding *other)
{
    for (size_t i = 0; other && i < search->near.n_neighbors; i++)
        if (signature_same_failure(search->near.neighbors[i], other))
            return;
    if (other)
        ARENA_PUSH(search->lasting, &search->near, neighbors, message_copy(search->lasting, other));
}

/* NULL if the failure did not show. */
static const Case *play(struct search *search, const Case *draft, struct terms terms, struct record *record)
{
    int64_t began = g_get_monotonic_time();
    Take *take = search->player->play(search->player, draft, terms, search->arena);
    if (take->fresh && !*take->error)
        search->fresh_us = g_get_monotonic_time() - began;
    if (*take->error)
        error_set(&search->trouble, "%s", take->error);
    search->played |= !*take->error;
    Finding *seen = judge_take(draft, take);
    g_debug("%s %zu operations in %" G_GINT64_FORMAT " ms: %s%s", take->fresh ? "fresh" : "played", draft->n_operations,
            (g_get_monotonic_time() - began) / 1000, seen ? "shown" : take->error, draft->racing ? " (racing)" : "");
    search->runs += !search->confirmed && !*take->error;
    if (!take->fresh && !*take->error) {
        search->shown_on_used |= seen != NULL;
        search->misses_on_used += !seen && search->confirmed; /* guesses miss for other reasons */
    }
    if (!seen) {
        note_neighbor(search, judge_other_fault(draft, take));
        return NULL;
    }
    *record = (struct record){MAX(record->played_us, (int64_t)take->played_us), take->fresh};
    return as_played(draft, take, seen, search->arena);
}

static bool conclude(struct search *search, const Case *shown, struct record record)
{
    if (!shown) {
        arena_reset(search->arena);
        return false;
    }
    g_ptr_array_add(search->held, search->arena);
    search->arena = arena_new();
    search->best = shown;
    search->play_us = record.played_us ? record.played_us : search->play_us;
    search->shown_fresh = record.fresh;
    search->gains++;
    search->near.n_neighbors = 0;
    return true;
}

bool search_guess(struct search *search, const Case *draft, unsigned percent)
{
    struct terms terms = {!search->reuse, search->budget_us * percent / 100, search->deadline};
    struct record record = {0};
    const Case *shown = draft && !search_over(search) ? play(search, draft, terms, &record) : NULL;
    return conclude(search, shown, record);
}

static struct terms terms_for_a_draft(const struct search *search)
{
    return (struct terms){!search->reuse, 3 * search->play_us + SLACK_US, closing_time(search)};
}

/* Some failures need a server that has done nothing else. If even the best does not show on a used one, no draft will.
 */
static void check_reuse(struct search *search)
{
    if (!search->reuse || search->shown_on_used || search->misses_on_used < MISSES_BEFORE_CONTROL)
        return;
    unsigned before = search->misses_on_used;
    for (unsigned i = 0;
         i <= search->patience && !search->shown_on_used && search->misses_on_used - before < search->patience; i++)
        play(search, search->best, terms_for_a_draft(search), &(struct record){0});
    search->reuse = search->shown_on_used;
}

bool search_try(struct search *search, const Case *draft)
{
    check_reuse(search);
    struct terms terms = terms_for_a_draft(search);
    const Case *shown = NULL;
    struct record record = {0};
    unsigned hits = 0;
    for (unsigned misses = 0; draft && hits < search->needed && misses < search->patience && !search_over(search);) {
        const Case *played = play(search, draft, terms, &record);
        shown = played ? played : shown;
        hits += played != NULL;
        misses += played == NULL;
    }
    return conclude(search, hits == search->needed ? shown : NULL, record);
}

/* Enough misses that a draft which shows as often as the confirmed case is seldom turned down. */
static void set_patience(struct search *search)
{
    unsigned missed = search->runs - search->shown;
    search->patience = MIN(1 + (2 * search->needed * missed + search->shown - 1) / search->shown, MOST_PATIENCE);
}

static void adopt(struct search *search, const Case *shown, unsigned runs, unsigned hits)
{
    struct arena *arena = arena_new();
    search->confirmed = search->best = message_copy(arena, shown);
    arena_free(search->confirmed_arena);
    search->confirmed_arena = arena;
    search->confirmed_gains = search->gains;
    search->runs = runs;
    search->shown = hits;
    set_patience(search);
}

static void go_back(struct search *search, bool never_shown)
{
    if (never_shown && search->reuse && !search_may_be_unsteady(search))
        search->reuse = false; /* something that an earlier draft had left on the server made it show */
    else
        search->needed = MIN(search->needed + 1, (unsigned)MOST_NEEDED);
    search->best = search->confirmed;
    search->confirmed_gains = search->gains;
    set_patience(search);
}

/* What an earlier guess had left on the server may have made this one show. */
static void start_over(struct search *search)
{
    search->reuse = false;
    search->best = search->start;
}

static bool is_much_rarer(const struct search *search, unsigned runs, unsigned hits)
{
    return search->needed < MOST_NEEDED && runs - hits > 1 && 4 * hits * search->runs < 3 * search->shown * runs;
}

bool search_confirm(struct search *search, unsigned wanted)
{
    bool same = search->confirmed && search->confirmed_gains == search->gains;
    /* The play that made it the best is a biased sample of an unsteady failure. */
    bool counted = search->shown_fresh && (!is_unsteady(search) || (is_slow(search) && !search->confirmed));
    unsigned runs = same ? search->runs : counted, hits = same ? search->shown : counted;
    const Case *shown = same || counted ? search->best : NULL;
    unsigned extra = is_unsteady(search)                                    ? UNSTEADY_RUNS
                     : search_may_be_unsteady(search) && !search->confirmed ? DOUBTFUL_RUNS
                                                                            : 0;
    int64_t began = g_get_monotonic_time();
    struct record record = {0};
    for (int64_t now = began; now + (runs ? search->fresh_us : 0) < search->deadline;) {
        bool affordable = !(hits && is_slow(search)) && now - began < search->budget_us / (hits ? 20 : 5);
        /* A few lucky runs must not pass a rare draft off as a likely one. */
        bool doubtful = hits > 0 && 2 * hits <= runs && runs < 2 * extra;
        if (runs >= wanted && ((runs >= extra && !doubtful) || !affordable))
            break;
        struct terms terms = {true, search->budget_us, search->deadline};
        const Case *played = play(search, search->best, terms, &record);
        now = g_get_monotonic_time();
        if (!played && now >= search->deadline)
            break;
        runs++;
        hits += played != NULL;
        shown = played ? played : shown;
        extra = played ? extra : UNSTEADY_RUNS;
    }
    search->play_us = record.played_us ? record.played_us : search->play_us;
    search->confirmed_at = g_get_monotonic_time();

    bool holds = shown && (same || !search->confirmed || !is_much_rarer(search, runs, hits));
    if (holds)
        adopt(search, shown, runs, hits);
    else if (search->confirmed)
        go_back(search, hits == 0);
    else if (runs > 0 && search->reuse && !search_may_be_unsteady(search))
        start_over(search);
    else
        adopt(search, search->best, runs + 1, 1); /* the play that found it is all there is */
    arena_reset(search->arena);
    g_ptr_array_set_size(search->held, 0);
    return holds;
}

struct minimizer {
    struct search *search;
    bool *keep;
    draft_builder *build;
    void *data;
};

struct range {
    size_t from, count;
};

static bool take_out(const struct minimizer *job, struct range range)
{
    if (range.count == 0 || search_over(job->search))
        return false;
    memset(job->keep + range.from, false, range.count);
    if (search_try(job->search, job->build(job->keep, job->data, job->search->arena)))
        return true;
    memset(job->keep + range.from, true, range.count);
    return false;
}

/* Large ranges go before any small one, since every play takes as long as what is left. */
void search_minimize(struct search *search, size_t count, draft_builder *build, void *data)
{
    g_autofree bool *keep = memset(g_new(bool, count + 1), true, count);
    struct minimizer job = {search, keep, build, data};
    g_autoptr(GArray) needed = g_array_new(false, false, sizeof(struct range));
    if (!take_out(&job, (struct range){0, count}))
        g_array_append_vals(needed, &(struct range){0, count}, 1);
    for (guint i = 0; i < needed->len && !search_over(search); i++) {
        struct range whole = g_array_index(needed, struct range, i);
        if (whole.count < 2)
            continue;
        struct range earlier = {whole.from, whole.count / 2};
        struct range later = {whole.from + earlier.count, whole.count - earlier.count};
        bool later_went = take_out(&job, later);
        if (!later_went)
            g_array_append_val(needed, later);
        /* With the later half gone, the earlier is the whole again, unless that missed by chance. */
        bool settled = later_went && (earlier.count > 1 || search->patience == 1);
        if (settled || !take_out(&job, earlier))
            g_array_append_val(needed, earlier);
    }
}
