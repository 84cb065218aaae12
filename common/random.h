/* Named random streams. Every purpose has a stream of its own, so a new draw in one leaves the others alone. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

struct rng {
    uint64_t state[4];
};

/* The stream of `seed` with the given name, such as "worker-3/epoch-7". */
struct rng rng_stream(uint64_t seed, const char *name_format, ...) G_GNUC_PRINTF(2, 3);

uint64_t rng_next(struct rng *rng);
/* From 0 to `bound` - 1. */
uint32_t rng_below(struct rng *rng, size_t bound);
/* From `low` to `high`, both included. */
int64_t rng_between(struct rng *rng, int64_t low, int64_t high);
bool rng_percent(struct rng *rng, unsigned percent);
/* An index drawn in proportion to its weight, or `count` if every weight is 0. */
size_t rng_weighted(struct rng *rng, const uint32_t *weights, size_t count);

#define RNG_PICK(rng, array) ((array)[rng_below(rng, G_N_ELEMENTS(array))])
