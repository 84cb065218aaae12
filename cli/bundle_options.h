/* What `replay`, `reduce` and `bisect` are told: a bundle, installs, and how to run servers. */
#pragma once

#include "agent/node/host.h"
#include "cli/command.h"
#include "proto/case.pb-c.h"

struct bundle_options {
    gboolean original; /* the command may offer it as an option */

    char **installs; /* as typed */
    const char *folder;
    const Case *recorded;
    struct trial_host host; /* its install is the first that no node of the case asks for by name */
};

/* Parses the command line, with the command's own `entries`. */
bool bundle_options_parse(struct invocation *call, struct bundle_options *options, const GOptionEntry *entries);
/* Loads a bundle, which may be named by a file in it, into `arena`. The first call opens the installs. */
bool bundle_options_open(struct invocation *call, struct bundle_options *options, const char *path,
                         struct arena *arena);
/* Whether a node of the case asks for this install by name. */
bool bundle_names_install(const Case *recorded, const struct install *install);
