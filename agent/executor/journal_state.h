/* The journal's insides, shared by its two halves: recording, and writing a case. */
#pragma once

#include <pthread.h>

#include "agent/executor/journal.h"

struct entry {
    uint32_t action; /* counts the worker's actions in the epoch, from 1 */
    int32_t index;
    uint64_t started, ended;
    const char *result;
};

struct lane {
    struct entry *ring;
    uint64_t count; /* of entries ever made; the ring holds the newest */
    uint32_t actions;
};

/* A stretch of the epoch under one step's weights. */
struct stretch {
    const WorkloadStep *step;
    uint32_t *actions_before; /* for each worker */
};

/* In a reference-counted box. A crowd of workers has tens of thousands, so they become operations only when needed. */
struct toggle_in_force {
    const char *name; /* interned */
    const char *worker, *node;
    uint64_t sequence;
    Mechanism mechanism;
    char value[];
};

void script_add_in_force(struct script *script, Flavor flavor, const struct toggle_in_force *held, struct arena *arena);

/* All that a case is written from. */
struct journal_pages {
    uint32_t epoch;
    struct lane *lanes;
    size_t ring_size;
    struct stretch *stretches;
    size_t n_stretches;
    GPtrArray *carried; /* the toggles that were in force when the epoch began, the oldest first */
    Operation **kept;   /* in the order of their start */
    size_t n_kept;
};

struct journal {
    const struct workload *workload;
    pthread_mutex_t turning; /* held while a case is written, and while the epoch changes */
    pthread_mutex_t lock;    /* for all below */
    struct arena *arena;     /* lasts the epoch */
    struct journal_pages pages;
    GHashTable *in_force;
};
