#include "cli/sweeping.h"

#include <inttypes.h>

#include "agent/trial/trial.h"
#include "coordinator/sweep.h"

bool sweeping_prepare(SweepRequest *request, struct invocation *call)
{
    for (size_t i = 0; i < request->n_scenarios; i++)
        request->run_block = MAX(request->run_block, trial_run_count(request->scenarios[i]));
    uint64_t drawn = sweep_complete(request, call->arena);
    if (!sweep_validate(request, call->err))
        return false;
    if (drawn)
        fprintf(stderr, "%s %" PRIu64 "\n", request->for_ms ? "seeds from" : "seed", drawn);
    return true;
}

bool follower_submit(struct follower *follower, SweepRequest *request, struct error *err)
{
    Request submit = REQUEST__INIT;
    submit.submit = request;
    const Answer *answer = remote_ask(follower->remote, &submit, err);
    if (answer) {
        follower->watch.sweep = answer->sweep;
        follower->watch.cursor = answer->cursor;
        follower->reached = true;
    }
    return answer != NULL;
}

const Status *follower_next(struct follower *follower, struct error *err)
{
    Request request = REQUEST__INIT;
    request.watch = &follower->watch;
    const Answer *answer = NULL;
    /* A sweep's last lines may take more than one answer. */
    do {
        if (!(answer = remote_ask(follower->remote, &request, err)))
            return NULL;
        follower->watch.cursor = answer->cursor;
        follower->reached = true;
        if (*answer->text || answer->skipped)
            progress_clear(&follower->progress);
        if (answer->skipped)
            fputs("squall: some lines were missed here; each trial's events.log has them all\n", stderr);
        fputs(answer->text, stdout);
        fflush(stdout);
    } while (*answer->text && follower->watch.sweep && answer->status->sweeps[0]->state != SWEEP_STATE__RUNNING);
    if (follower->watch.sweep && !follower->quiet)
        progress_show(&follower->progress, answer->status->sweeps[0]);
    return answer->status;
}

bool follower_can_retry(struct follower *follower, const struct error *err)
{
    progress_clear(&follower->progress);
    if (!follower->reached || remote_failure(follower->remote) != STATUS_UNABLE)
        return false;
    fprintf(stderr, "squall: %s; still trying\n", err->message);
    return true;
}

enum exit_status follower_finish(struct follower *follower, struct error *err)
{
    for (;;) {
        const Status *status = follower_next(follower, err);
        if (!status && !follower_can_retry(follower, err))
            return remote_failure(follower->remote);
        if (status && status->sweeps[0]->state != SWEEP_STATE__RUNNING)
            return progress_exit_status(status->sweeps[0], err);
    }
}
