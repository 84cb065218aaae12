/* What `squall vars` prints, as text or as JSON. */
#pragma once

#include "agent/vars/unclassified.h"
#include "agent/vars/verify.h"

struct vars_output {
    const struct install *install;
    bool json;
    struct arena *arena;
};

/* `pool` may be NULL. */
void vars_print_pool(const struct vars_output *output, const struct pool *pool);
void vars_print_roll(const struct vars_output *output, uint64_t seed, const NodeSettings *roll);
void vars_print_strangers(const struct vars_output *output, struct strangers strangers);
void vars_print_verification(const struct vars_output *output, const struct verification *verification);
