/* All that a trial gets from the machine that it runs on. */
#pragma once

#include "agent/node/install.h"
#include "proto/record.pb-c.h"

/* Lists end with NULL, and may be NULL. */
struct trial_host {
    const struct install *install; /* for the nodes that name none */
    struct installs installs;      /* for those that do */

    /* The trial's user can write to these, and they exist. */
    const char *scratch_folder;  /* private, with a path of at most 60 bytes; the caller removes it */
    const char *trial_folder;    /* gets logs/, bundles, and kept/ for the cores, traces and data of a failed trial */
    const char *template_folder; /* shared by trials, also at the same time; outlives them */

    char **wrapper;     /* the words before a server's command; {trace} is a new path, kept if the trial fails */
    double time_scale;  /* multiplies every time limit; 0 is 1 */
    char **programs;    /* [INSTALL:]NAME[=PATH]: what `exec` may run, and stand-ins for an install's tools */
    char **environment; /* NAME=VALUE, for servers and tools */

    /* Takes each record, which lives only for the call. Calls come from any thread, one at a time. */
    void (*sink)(const Record *record, void *data);
    void *sink_data;
};

/* --wrapper, --wrapper-cmd, --time-scale, --program and --env, which fill `host` when they are parsed. */
GOptionGroup *host_options(struct trial_host *host);
/* A time limit, scaled. */
double host_seconds(const struct trial_host *host, double seconds);
/* The path of a program that the host has declared, as it applies to `install`; or NULL. */
const char *host_program(const struct trial_host *host, const struct install *install, const char *name,
                         struct arena *arena);
/* The same, or else the install's own tool. */
const char *host_tool(const struct trial_host *host, const struct install *install, const char *name,
                      struct arena *arena, struct error *err);
/* The install that `name` means, which may be empty. */
const struct install *host_install(const struct trial_host *host, const char *name, struct error *err);
