#include "coordinator/sweep.h"

#include <inttypes.h>
#include <string.h>
#include <sys/random.h>

#include "common/message.h"

enum { SCENARIO_LIMIT = 256, RANGE_LIMIT = 100000, SHARE_LIMIT = 100, LANE_LIMIT = 256, NAME_LIMIT = 256 };
static const uint64_t TIME_LIMIT_MS = 366ULL * 24 * 3600 * 1000;
/* Leaves room above for a sweep that goes on from it, and stays short enough to type. */
static const uint64_t DRAWN_SEED_LIMIT = 1000000000000;

uint64_t sweep_complete(SweepRequest *request, struct arena *arena)
{
    uint64_t drawn = 0;
    if (request->n_seeds == 0) {
        if (getrandom(&drawn, sizeof drawn, 0) != sizeof drawn)
            g_error("the system gives no random bytes");
        SeedRange *range = MESSAGE_NEW(arena, seed_range);
        range->first = range->last = drawn = drawn % DRAWN_SEED_LIMIT + 1;
        ARENA_PUSH(arena, request, seeds, range);
    }
    if (request->for_ms && request->n_seeds == 1 && request->seeds[0]->first == request->seeds[0]->last)
        request->seeds[0]->last = SEED_LIMIT - 1;
    if (request->keep == KEEP__KEEP_DEFAULT)
        request->keep = sweep_planned(request) == 1 ? KEEP__KEEP_ALL : KEEP__KEEP_FAILED;
    return drawn;
}

static int by_first_seed(const void *left, const void *right)
{
    uint64_t a = (*(SeedRange *const *)left)->first, b = (*(SeedRange *const *)right)->first;
    return (a > b) - (a < b);
}

void seed_ranges_sort(SeedRange **ranges, size_t count)
{
    qsort(ranges, count, sizeof *ranges, by_first_seed);
}

static bool validate_seeds(const SweepRequest *request, struct error *err)
{
    if (request->n_seeds == 0 || request->n_seeds > RANGE_LIMIT)
        return error_set(err, "a sweep takes from 1 to %d seeds or ranges of seeds", RANGE_LIMIT);
    g_autofree SeedRange **sorted = g_memdup2(request->seeds, request->n_seeds * sizeof *sorted);
    seed_ranges_sort(sorted, request->n_seeds);
    for (size_t i = 0; i < request->n_seeds; i++) {
        if (sorted[i]->first > sorted[i]->last || sorted[i]->last >= SEED_LIMIT)
            return error_set(err, "%" PRIu64 "..%" PRIu64 " is no range of seeds", sorted[i]->first, sorted[i]->last);
        if (i > 0 && sorted[i]->first <= sorted[i - 1]->last)
            return error_set(err, "seed %" PRIu64 " is given twice", sorted[i]->first);
    }
    return true;
}

static bool validate_installs(const SweepRequest *request, struct error *err)
{
    if (request->n_installs > LANE_LIMIT)
        return error_set(err, "a sweep covers at most %d installs", LANE_LIMIT);
    for (size_t i = 0; i < request->n_installs; i++) {
        if (!*request->installs[i] || strlen(request->installs[i]) > NAME_LIMIT)
            return error_set(err, "an install's name has from 1 to %d bytes", NAME_LIMIT);
        for (size_t before = 0; before < i; before++)
            if (g_str_equal(request->installs[before], request->installs[i]))
                return error_set(err, "install \"%s\" is given twice", request->installs[i]);
    }
    return true;
}

static uint32_t rolls(const SweepRequest *request)
{
    return MAX(request->rolls, 1);
}

bool sweep_validate(const SweepRequest *request, struct error *err)
{
    if (request->n_scenarios == 0 || request->n_scenarios > SCENARIO_LIMIT)
        return error_set(err, "a sweep takes from 1 to %d scenarios", SCENARIO_LIMIT);
    for (size_t i = 0; i < request->n_scenarios; i++)
        if (request->scenarios[i]->share > SHARE_LIMIT)
            return error_set(err, "a scenario's share is at most %d", SHARE_LIMIT);
    if (strlen(request->name) > NAME_LIMIT || strlen(request->baseline) > NAME_LIMIT)
        return error_set(err, "a name has at most %d bytes", NAME_LIMIT);
    if (request->rolls > ROLL_LIMIT)
        return error_set(err, "a sweep takes at most %d rolls", ROLL_LIMIT);
    if (MAX(MAX(request->for_ms, request->deadline_ms), request->reduce_ms) > TIME_LIMIT_MS)
        return error_set(err, "a time is at most a year");
    if (!validate_seeds(request, err) || !validate_installs(request, err))
        return false;
    uint64_t runs = (uint64_t)request->run_block * rolls(request) * sweep_lanes(request);
    return (runs > 0 && request->first_run + runs <= UINT32_MAX) ||
           error_set(err, "run indices must stay below %u", UINT32_MAX);
}

size_t sweep_lanes(const SweepRequest *request)
{
    return MAX(request->n_installs, 1);
}

const char *sweep_lane_install(const SweepRequest *request, size_t lane)
{
    return request->n_installs ? request->installs[lane] : "";
}

static uint64_t range_length(const SeedRange *range)
{
    return range->last - range->first + 1;
}

uint64_t sweep_lane_length(const SweepRequest *request)
{
    uint64_t seeds = 0;
    for (size_t i = 0; i < request->n_seeds; i++)
        seeds += range_length(request->seeds[i]);
    return seeds * rolls(request);
}

uint64_t sweep_planned(const SweepRequest *request)
{
    uint64_t lanes = sweep_lanes(request);
    return request->for_ms ? 0 : MIN(sweep_lane_length(request), INT64_MAX / lanes) * lanes;
}

struct planned_trial sweep_trial(const SweepRequest *request, size_t lane, uint64_t position)
{
    uint64_t index = position / rolls(request), block = lane * rolls(request) + position % rolls(request);
    SeedRange *const *range = request->seeds;
    for (; index >= range_length(*range); range++)
        index -= range_length(*range);
    return (struct planned_trial){(*range)->first + index, request->first_run + (uint32_t)block * request->run_block};
}

static uint32_t share_of(const SweepRequest *request, uint32_t scenario)
{
    return MAX(request->scenarios[scenario]->share, 1);
}

uint32_t sweep_scenario(const SweepRequest *request, const InstallFit *fit, uint64_t seed)
{
    uint64_t turns = 0;
    for (size_t i = 0; i < fit->n_scenarios; i++)
        turns += share_of(request, fit->scenarios[i]);
    uint64_t turn = (seed + turns - 1) % turns;
    for (uint32_t round = 0;; round++)
        for (size_t i = 0; i < fit->n_scenarios; i++)
            if (round < share_of(request, fit->scenarios[i]) && turn-- == 0)
                return fit->scenarios[i];
}
