/* A child process that holds a case's servers, and plays drafts on them. It boots again only when it must. */
#pragma once

#include <stdbool.h>

#include "common/arena.h"
#include "proto/reduce.pb-c.h"

struct trial_host;

/* Times are those of g_get_monotonic_time. */
struct terms {
    bool fresh;       /* on servers that have played nothing */
    int64_t limit_us; /* for the operations alone */
    int64_t deadline; /* for all of it */
};

/* Whatever plays drafts. */
struct player {
    /* Never NULL. Unless the take has an error, it has an operation for each of the draft's, or none if no node
     * started. */
    Take *(*play)(struct player *player, const Case *draft, struct terms terms, struct arena *arena);
    void (*free)(struct player *player);
};

/* `host` outlives it. */
struct player *stage_new(const struct trial_host *host);
