/* The options that `run` and `agent` share. */
#pragma once

#include "agent/agent.h"
#include "cli/command.h"

struct agent_words {
    char **installs;
    char *flavor;
    char *quota;
    char *min_free;
};

/* Entries for a command's own table. */
#define AGENT_ENTRIES(words)                                                                                           \
    LIST_OPTION("install", 'i', &(words)->installs, "A server build: the folder above its bin/", "[NAME=]DIR"),        \
        TEXT_OPTION("flavor", &(words)->flavor, "With no -i: which installed server to look for", "postgres|mysql"),   \
        TEXT_OPTION("quota", &(words)->quota, "Disk for ended trials' logs, cores and data. Default: 10G", "SIZE"),    \
        TEXT_OPTION("min-free", &(words)->min_free, "Start no trial with less free disk. Default: 1G", "SIZE")

/* After `command_parse`. `slots` is the text of `slots_option`, or NULL. */
bool agent_words_read(const struct agent_words *words, const char *slots_option, const char *slots,
                      struct agent_options *options, struct invocation *call);
