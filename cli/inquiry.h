/* A look at a trial's nodes, fitted to their builds but not started. It runs under a keeper, since the first look at a
 * build starts it. */
#pragma once

#include "agent/node/cluster.h"
#include "cli/command.h"
#include "common/yaml_message.h"

struct inquiry {
    TrialSpec *spec; /* NULL: only see that the installs can be read */
    struct trial_host host;
    const struct origins *origins;
    /* May be NULL. It runs in another process, so it can print but not change the caller's memory. */
    enum exit_status (*answer)(const struct inquiry *inquiry, const struct cluster *cluster, struct error *err);
    void *data;
};

/* STATUS_USAGE if the spec asks for what the build lacks. A negative `timeout_ms` is none. */
enum exit_status inquiry_run(const struct inquiry *inquiry, int timeout_ms, struct error *err);
