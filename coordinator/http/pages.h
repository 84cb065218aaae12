/* What the live view serves. */
#pragma once

#include <stdio.h>

#include "common/error.h"
#include "proto/fleet.pb-c.h"

struct fleet_view {
    const Status *status;
    uint64_t events_per_s, statements_per_s;
};

/* The fleet, and the report on `sweep`; 0 is the newest. */
void write_live_page(const char *dir, const struct fleet_view *fleet, uint64_t sweep, FILE *out);
/* In Prometheus's text format. */
void write_metrics(const Status *status, FILE *out);
