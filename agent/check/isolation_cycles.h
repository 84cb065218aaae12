/* The shortest cycle that a rule forbids, in a graph of dependencies between transactions. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "common/arena.h"

enum dependency {
    WRITE_WRITE,
    WRITE_READ,
    READ_WRITE, /* `from` read a list without what `to` appended */
};

struct edge {
    uint32_t from, to;
    enum dependency dependency;
    const char *key;
    bool leaps; /* other appends may lie between the read and this one */
};

struct edges {
    struct edge *items;
    size_t n_items;
};

enum cycle_rule {
    NO_READ_WRITE,
    READ_WRITES_APART, /* no two follow each other: what snapshot isolation forbids */
    ANY_CYCLE,
};

/* Passes only through the nodes for which `members` is true. Empty if there is no such cycle. */
struct edges shortest_cycle(struct edges edges, const bool *members, size_t n_nodes, enum cycle_rule rule,
                            struct arena *arena);
