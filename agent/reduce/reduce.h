/* Replay and reduction of bundles, for the commands and for an agent's leases.
 *
 * Servers run in child processes under keepers of their own, so call these from a process that has one thread.
 * They use the host's installs, wrapper and programs, and send nothing to its record sink. */
#pragma once

#include "common/arena.h"
#include "common/error.h"
#include "proto/reduce.pb-c.h"

struct install;
struct trial_host;

/* The bundle's reduced case if it has one, unless `original` is set. */
Case *replay_load(const char *folder, bool original, struct arena *arena, struct error *err);
/* Refuses an install of the other flavor. */
bool replay_fits(const Case *recorded, const struct install *install, struct error *err);
/* Replays the case `times` times, each on fresh servers, or only until it has shown. NULL if no replay could run. */
Replay *replay_case(const Case *recorded, const struct trial_host *host, unsigned times, bool until_shown,
                    struct arena *arena, struct error *err);

/* Loads a bundle, and replays it until it has shown, at most `times` times. */
Replay *replay_bundle(const char *folder, const struct trial_host *host, unsigned times, bool original,
                      struct arena *arena, struct error *err);

/* Shrinks the bundle's case, going on from an earlier reduction if there is one, and returns within `budget_ms`.
 * The best so far is kept in the bundle as BUNDLE_REDUCED_CASE and BUNDLE_REPRO, so `folder` must be writable.
 * NULL if the bundle is unreadable or no replay could run. */
Reduction *reduce_bundle(const char *folder, const struct trial_host *host, uint64_t budget_ms, struct arena *arena,
                         struct error *err);
/* The same for the bundle's case, once it is loaded. */
Reduction *reduce_case(const Case *recorded, const char *folder, const struct trial_host *host, uint64_t budget_ms,
                       struct arena *arena, struct error *err);
