/* The search for a smaller case: it tries drafts, keeps the best, and allows for failures that show only sometimes. */
#pragma once

#include <stdbool.h>

#include "agent/reduce/stage.h"
#include "common/error.h"

struct search {
    const Case *best;
    struct arena *arena;   /* for the next draft; `search_try` replaces it */
    struct arena *lasting; /* for what several drafts share */
    uint64_t gains;        /* how many drafts have become the best */

    const Case *confirmed; /* the last best that showed on fresh servers, or NULL */
    unsigned runs, shown;  /* its record there */
    Reduction near;        /* only its neighbors: what drafts of the best gave instead */
    struct error trouble;  /* the newest reason why a draft could not be played */
    bool played;           /* some draft could */

    /* The rest is for search.c. */
    const Case *start;
    struct player *player;
    int64_t deadline, budget_us;
    int64_t play_us, fresh_us; /* what the best's operations take, and what it takes with a boot */
    int64_t confirmed_at;
    uint64_t confirmed_gains;
    bool shown_fresh;          /* the play that made the best was on fresh servers */
    unsigned needed, patience; /* a draft must show `needed` times before it has missed `patience` times */
    bool reuse;                /* servers may play one draft after another */
    bool shown_on_used;        /* and one has shown the failure there */
    unsigned misses_on_used;
    GPtrArray *held; /* the arenas that the best may point into */
    struct arena *confirmed_arena;
};

/* `start` outlives the search. It counts as the best, but has not been played. */
void search_init(struct search *search, const Case *start, struct player *player, uint64_t budget_ms);
void search_clear(struct search *search);

/* Whether only the time for a last confirmation is left. */
bool search_over(const struct search *search);
bool search_has_spent(const struct search *search, unsigned percent);
/* Plays `draft`, which may be NULL, and makes it the best if the failure shows. Earlier bests stay valid. */
bool search_try(struct search *search, const Case *draft);
/* The same, before any draft has shown the failure: one play, within a share of the budget. */
bool search_guess(struct search *search, const Case *draft, unsigned percent);

/* Plays the best on fresh servers, at least `runs` times if there is time. If it shows too seldom there, the search
 * goes back to the confirmed case, or to the start, and becomes stricter, and the result is false. Earlier bests become
 * invalid. */
bool search_confirm(struct search *search, unsigned runs);
/* Whether the best is new, and either doubtful or the fruit of much more time than a confirmation takes. */
bool search_confirmation_due(const struct search *search);
/* Whether the failure has been seen to show only sometimes, or may well do. */
bool search_may_be_unsteady(const struct search *search);

/* Builds the draft that has the units for which `keep` is set, or returns NULL. */
typedef const Case *draft_builder(const bool *keep, void *data, struct arena *arena);
/* Takes out as many of `count` units as it can, in halves, and the later ones first. */
void search_minimize(struct search *search, size_t count, draft_builder *build, void *data);
