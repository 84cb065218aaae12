/* Deletes sweeps that have ended, with their trials' folders, findings and bundles. It works beside a coordinator. */
#pragma once

#include "coordinator/store.h"

/* A sweep goes if it meets every condition. */
struct prune_filter {
    uint64_t sweep;  /* 0: any */
    uint64_t age_ms; /* since it ended */
    uint64_t keep;   /* it is not among this many newest */
};

/* Their ids, as uint64_t. The caller frees the array. */
GArray *prune_select(struct store *store, const struct prune_filter *filter);
bool prune_sweep(struct store *store, const char *dir, uint64_t sweep, struct error *err);
