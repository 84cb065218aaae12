/* Submitting a sweep and following it, for `run`, `submit` and `watch`. */
#pragma once

#include "cli/progress.h"
#include "cli/remote.h"

/* Fills in what follows from the rest of the request, and checks it. A seed that is drawn is printed. */
bool sweeping_prepare(SweepRequest *request, struct invocation *call);

struct follower {
    struct remote *remote;
    WatchRequest watch;
    bool quiet;   /* no progress */
    bool reached; /* the coordinator has answered before */
    struct progress progress;
};

/* Submits the sweep, and sets the follower to it. */
bool follower_submit(struct follower *follower, SweepRequest *request, struct error *err);
/* Waits up to a second for news, and prints its events and progress. The result lives until the next request, and has
 * the follower's sweep first. */
const Status *follower_next(struct follower *follower, struct error *err);
/* After a request has failed: whether the coordinator may only be restarting. If so, it says so. */
bool follower_can_retry(struct follower *follower, const struct error *err);
/* Follows until the sweep ends, through restarts of the coordinator, and returns the sweep's exit status. */
enum exit_status follower_finish(struct follower *follower, struct error *err);
