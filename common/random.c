#include "common/random.h"

__extension__ typedef unsigned __int128 wide;

static uint64_t splitmix64(uint64_t *state)
{
    uint64_t mixed = *state += 0x9e3779b97f4a7c15U;
    mixed = (mixed ^ (mixed >> 30)) * 0xbf58476d1ce4e5b9U;
    mixed = (mixed ^ (mixed >> 27)) * 0x94d049bb133111ebU;
    return mixed ^ (mixed >> 31);
}

struct rng rng_stream(uint64_t seed, const char *name_format, ...)
{
    va_list args;
    va_start(args, name_format);
    g_autofree char *name = g_strdup_vprintf(name_format, args);
    va_end(args);

    uint64_t fnv1a = 0xcbf29ce484222325U ^ seed;
    for (const char *at = name; *at; at++)
        fnv1a = (fnv1a ^ (unsigned char)*at) * 0x100000001b3U;
    struct rng rng;
    for (size_t i = 0; i < G_N_ELEMENTS(rng.state); i++)
        rng.state[i] = splitmix64(&fnv1a);
    return rng;
}

static uint64_t rotate_left(uint64_t word, unsigned bits)
{
    return word << bits | word >> (64 - bits);
}

/* xoshiro256** */
uint64_t rng_next(struct rng *rng)
{
    uint64_t *state = rng->state;
    uint64_t result = rotate_left(state[1] * 5, 7) * 9;
    uint64_t shifted = state[1] << 17;
    state[2] ^= state[0];
    state[3] ^= state[1];
    state[1] ^= state[2];
    state[0] ^= state[3];
    state[2] ^= shifted;
    state[3] = rotate_left(state[3], 45);
    return result;
}

static uint64_t scaled(struct rng *rng, wide bound)
{
    return (uint64_t)(rng_next(rng) * bound >> 64);
}

uint32_t rng_below(struct rng *rng, size_t bound)
{
    return (uint32_t)scaled(rng, bound);
}

int64_t rng_between(struct rng *rng, int64_t low, int64_t high)
{
    return (int64_t)((uint64_t)low + scaled(rng, (wide)((uint64_t)high - (uint64_t)low) + 1));
}

bool rng_percent(struct rng *rng, unsigned percent)
{
    return rng_below(rng, 100) < percent;
}

size_t rng_weighted(struct rng *rng, const uint32_t *weights, size_t count)
{
    uint64_t total = 0;
    for (size_t i = 0; i < count; i++)
        total += weights[i];
    uint64_t ticket = scaled(rng, total);
    size_t index = 0;
    for (; index < count && ticket >= weights[index]; index++)
        ticket -= weights[index];
    return index;
}
