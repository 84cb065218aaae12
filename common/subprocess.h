/* Child processes, never through a shell. Safe to use from several threads. */
#pragma once

#include <sys/types.h>

#include "common/arena.h"
#include "common/error.h"

struct subprocess_options {
    const char *const *argv;        /* ends with NULL; a program with no slash is looked up in PATH */
    const char *const *environment; /* NULL: this process's */
    const char *folder;             /* NULL: this process's */
    const char *input;              /* a file for its standard input; NULL: none */
    double timeout_s;               /* for `subprocess_run`; 0: no limit */
};

struct subprocess {
    pid_t pid;
    int exited; /* a pidfd: readable once the process has ended */
    int output; /* a pipe from its standard output and error */
};

/* The child has a session of its own, default signal handling, and no other descriptor of ours. */
bool subprocess_start(const struct subprocess_options *options, struct subprocess *child, struct error *err);
/* Waits for its end, closes its descriptors, and returns its wait status. */
int subprocess_finish(struct subprocess *child);

struct subprocess_result {
    int status;   /* the exit status, or 128 plus the signal */
    char *output; /* its last megabyte */
};

/* Runs a program to its end. Fails if it cannot start or has to be killed for its time, not for its exit status. */
bool subprocess_run(const struct subprocess_options *options, struct subprocess_result *result, struct arena *arena,
                    struct error *err);
/* The output of a program that must exit with 0. Else NULL, and `err` ends with the last of its output. */
char *subprocess_output(const struct subprocess_options *options, struct arena *arena, struct error *err);

/* `root` and all that descend from it now, parents first. The caller frees the array of pid_t. */
GArray *subprocess_family(pid_t root);
