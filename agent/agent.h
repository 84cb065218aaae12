/* An agent: runs a coordinator's leases in its slots, and sends back what they come to. */
#pragma once

#include "agent/node/host.h"
#include "common/key.h"

struct agent_options {
    const char *url;
    const struct key *key;
    const char *name; /* tells it from others with the same key; or NULL */
    const char *dir;  /* gets trials/ and agent/ */

    struct trial_host host;
    const char *installs_folder; /* or NULL */
    uint32_t slots;
    uint64_t quota_bytes;      /* for the logs, cores and data of ended trials */
    uint64_t disk_floor_bytes; /* 0: the default */
    bool exit_when_idle;
    /* Under `squall run`: it says nothing, tries no install first, and leaves what earlier runs have kept alone. */
    bool local;
};

typedef struct agent Agent;

/* Fails if the folder has an agent already. */
struct agent *agent_open(const struct agent_options *options, struct error *err);
/* Works until told to end by a `struct signalfd_siginfo` on `signals`: SIGUSR1 lets its leases finish, and any other
 * signal hands them back. False if the coordinator refuses it. */
bool agent_serve(struct agent *agent, int signals, struct error *err);
void agent_close(struct agent *agent);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Agent, agent_close)
