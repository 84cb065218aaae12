/* A keeper runs a job in a child process, and sees to it that nothing of the job outlives it or its caller: no
 * process, no shared memory and no scratch folder. Under root, both become an unprivileged user. Keepers nest. */
#pragma once

#include <sys/types.h>

#include "common/arena.h"
#include "common/error.h"

/* The job can write to these. */
struct keeper_folders {
    const char *scratch;   /* private, short, and on tmpfs when there is room */
    const char *output;    /* leads to the job's `output`, also past folders that its user cannot enter */
    const char *templates; /* shared, and outlives the job */
};

struct keeper_job {
    /* Returns the job's exit status. It inherits the caller's descriptors, so it can answer through a pipe or file. */
    int (*run)(const struct keeper_folders *folders, void *data);
    void *data;
    const char *output; /* is made if need be, and given to the job's user. NULL: a folder inside the scratch folder */
};

struct keeper {
    pid_t pid;
    int lifeline; /* a socket: readable once all is cleaned up */
};

/* Forks, so the caller must have one thread. */
bool keeper_start(const struct keeper_job *job, struct keeper *keeper, struct error *err);
/* Gives the job `timeout_ms` to end (negative: for ever), kills it if it has not, and returns when nothing is left.
 * The result is its exit status, or 128 plus the signal that ended it. */
int keeper_finish(struct keeper *keeper, int timeout_ms);
/* Both, with no time limit. Negative if the job could not start. */
int keeper_run(const struct keeper_job *job, struct error *err);
