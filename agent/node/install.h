/* A server build on this host. */
#pragma once

#include "common/arena.h"
#include "common/error.h"
#include "proto/server.pb-c.h"

struct install {
    const char *name;
    const char *folder;  /* absolute; above bin/ or sbin/ */
    const char *program; /* the server itself */
    ServerInfo *server;  /* `capabilities` is filled only in a node's copy, since it takes a running server */
    uint64_t stamp;      /* of its files' sizes and times, when `server` was read */
};

struct installs {
    struct install **items;
    size_t n_items;
};

/* Opens `[NAME=]DIR`. The name defaults to the folder's last part, or to the like of "postgres15" for a system's own
 * install. `flavor` picks among the servers of a folder that has several, and may be ANY_FLAVOR. */
struct install *install_open(const char *argument, Flavor flavor, struct arena *arena, struct error *err);
/* Whether `folder` holds a server. */
bool install_exists(const char *folder);
/* Reads the version and the build id again if a file has changed. Takes a few milliseconds if none has. */
bool install_refresh(struct install *install, struct arena *arena, struct error *err);
/* The path of a program that comes with the install, or NULL. */
const char *install_tool(const struct install *install, const char *name, struct arena *arena);

/* Opens each of `arguments`, which ends with NULL, and refuses two of one name. With none (or NULL), finds the one
 * server that is installed: PostgreSQL before MySQL, and the newest first. */
bool installs_open(struct installs *installs, char *const *arguments, Flavor flavor, struct arena *arena,
                   struct error *err);
/* NULL if none has that name. */
struct install *installs_find(const struct installs *installs, const char *name);
