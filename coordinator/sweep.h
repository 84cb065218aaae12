/* What a sweep's request means: which trials there are, and in what order. */
#pragma once

#include "common/arena.h"
#include "common/error.h"
#include "proto/fleet.pb-c.h"

#define SEED_LIMIT (1ULL << 53)
enum { ROLL_LIMIT = 1000 };

void seed_ranges_sort(SeedRange **ranges, size_t count);

/* Gives a request with no seed a fresh one, which it returns; else 0. With `for_ms`, a lone seed becomes the first. */
uint64_t sweep_complete(SweepRequest *request, struct arena *arena);
/* Refuses a request that is incomplete or past a limit. */
bool sweep_validate(const SweepRequest *request, struct error *err);

/* A lane is one install's pass through the seeds. */
size_t sweep_lanes(const SweepRequest *request);
/* "" for any install. */
const char *sweep_lane_install(const SweepRequest *request, size_t lane);
/* The trials in each lane. */
uint64_t sweep_lane_length(const SweepRequest *request);
/* The trials in all. 0 if time ends the sweep. */
uint64_t sweep_planned(const SweepRequest *request);

struct planned_trial {
    uint64_t seed;
    uint32_t first_run;
};
/* Which of the scenarios that an install can run gets this seed. From seed 1 on, each has a turn before any has its
 * second. */
uint32_t sweep_scenario(const SweepRequest *request, const InstallFit *fit, uint64_t seed);
/* No two trials of a sweep share a seed and a run index. */
struct planned_trial sweep_trial(const SweepRequest *request, size_t lane, uint64_t position);
