/* What a build has and the catalog lacks. */
#pragma once

#include "agent/vars/pool.h"

struct stranger {
    const ProbedVariable *variable;
    const char *reason; /* why it is left out, or NULL if nobody has decided */
};

struct strangers {
    struct stranger *items;
    size_t n_items;
};

/* The variables that can be set, and are neither in the catalog nor in `own`, which may be NULL. Sorted by name. */
struct strangers find_strangers(const Probe *probe, const Variables *own, struct arena *arena);
