/* The objects that should exist, by what the epoch's operations made and dropped. Any thread may use the set. */
#pragma once

#include "agent/executor/phrases.h"
#include "proto/case.pb-c.h"

struct names {
    char **items;
    size_t n_items;
};

struct owned *owned_new(void);
void owned_free(struct owned *owned);
void owned_clear(struct owned *owned);

bool owned_has(struct owned *owned, const char *name);
void owned_set(struct owned *owned, const char *name, bool exists);
/* The operation has committed. */
void owned_apply(struct owned *owned, const Operation *operation);

/* Whether `name` is that of a worker's object, such as w3_c12. */
bool owned_is_name(const char *name);
/* The workers' objects that should exist, sorted. */
struct names owned_expected(struct owned *owned, struct arena *arena);
/* Those that the server's catalog lists, sorted. False if it did not answer. */
bool owned_in_catalog(struct db *db, const ServerInfo *server, uint32_t limit_ms, struct names *names,
                      struct arena *arena);
bool names_contain(struct names sorted, const char *name);
