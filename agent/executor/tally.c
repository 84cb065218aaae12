#include "agent/executor/tally.h"

#include <string.h>

#include "common/message.h"

enum { LATENCY_BUCKETS = 32 };

struct tally {
    struct arena *arena;
    char *worker;
    Stats stats;
    GHashTable *by_action;
};

struct tally *tally_new(const char *worker)
{
    struct arena *arena = arena_new();
    struct tally *tally = ARENA_NEW(arena, struct tally);
    *tally = (struct tally){arena, arena_strdup(arena, worker), STATS__INIT, g_hash_table_new(g_str_hash, g_str_equal)};
    return tally;
}

void tally_free(struct tally *tally)
{
    g_hash_table_destroy(tally->by_action);
    arena_free(tally->arena);
}

static void counts_add(Count ***counts, size_t *n_counts, const char *name, uint64_t amount, struct arena *arena)
{
    size_t i = 0;
    while (i < *n_counts && strcmp((*counts)[i]->name, name) != 0)
        i++;
    if (i == *n_counts) {
        *counts = arena_grow(arena, (void *)*counts, ++*n_counts * sizeof **counts);
        (*counts)[i] = MESSAGE_NEW(arena, count);
        (*counts)[i]->name = arena_strdup(arena, name);
    }
    (*counts)[i]->count += amount;
}

static ActionStats *stats_of(struct tally *tally, const char *action)
{
    ActionStats *stats = g_hash_table_lookup(tally->by_action, action);
    if (stats)
        return stats;
    stats = MESSAGE_NEW(tally->arena, action_stats);
    stats->worker = tally->worker;
    stats->action = arena_strdup(tally->arena, action);
    stats->latency = ARENA_ARRAY(tally->arena, uint64_t, LATENCY_BUCKETS);
    ARENA_PUSH(tally->arena, &tally->stats, actions, stats);
    g_hash_table_insert(tally->by_action, stats->action, stats);
    return stats;
}

void tally_add(struct tally *tally, const char *action, const char *result, uint64_t rows, uint64_t microseconds)
{
    ActionStats *stats = stats_of(tally, action);
    stats->total++;
    if (strcmp(result, "ok") == 0)
        stats->ok++;
    else
        counts_add(&stats->errors, &stats->n_errors, result, 1, tally->arena);
    stats->rows += rows;
    stats->with_rows += rows > 0;
    size_t bucket = microseconds ? MIN(g_bit_storage(microseconds), LATENCY_BUCKETS - 1) : 0;
    stats->latency[bucket]++;
    stats->n_latency = MAX(stats->n_latency, bucket + 1);
}

void tally_add_verdict(struct tally *tally, const char *check)
{
    counts_add(&tally->stats.checks, &tally->stats.n_checks, check, 1, tally->arena);
}

void tally_report(const struct tally *tally, Stats *stats, struct arena *arena)
{
    for (size_t i = 0; i < tally->stats.n_checks; i++)
        counts_add(&stats->checks, &stats->n_checks, tally->stats.checks[i]->name, tally->stats.checks[i]->count,
                   arena);
    for (size_t i = 0; i < tally->stats.n_actions; i++)
        ARENA_PUSH(arena, stats, actions, message_copy(arena, tally->stats.actions[i]));
}
