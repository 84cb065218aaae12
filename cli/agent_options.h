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
    {"install",                                                                                                        \
     'i',                                                                                                              \
     0,                                                                                                                \
     G_OPTION_ARG_FILENAME_ARRAY,                                                                                      \
     &(words)->installs,                                                                                               \
     "A server build: the folder above its bin/. Default: the one that is installed",                                  \
     "[NAME=]DIR"},                                                                                                    \
        {"flavor",        0, 0, G_OPTION_ARG_FILENAME, &(words)->flavor, "Which installed server to look for",         \
         "postgres|mysql"},                                                                                            \
        {"quota",                                                                                                      \
         0,                                                                                                            \
         0,                                                                                                            \
         G_OPTION_ARG_FILENAME,                                                                                        \
         &(words)->quota,                                                                                              \
         "Disk for the logs, cores and data of ended trials. Default: 10G",                                            \
         "SIZE"},                                                                                                      \
    {                                                                                                                  \
        "min-free", 0, 0, G_OPTION_ARG_FILENAME, &(words)->min_free,                                                   \
            "Start no trial with less free disk than this. Default: 1G", "SIZE"                                        \
    }

/* After `command_parse`. `slots` is the text of `slots_option`, or NULL. */
bool agent_words_read(const struct agent_words *words, const char *slots_option, const char *slots,
                      struct agent_options *options, struct invocation *call);
