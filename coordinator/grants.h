/* Who may talk to a coordinator. These work while it runs, and count from its next message on. */
#pragma once

#include "common/key.h"
#include "coordinator/store.h"

/* The coordinator's own key, which is made on first use. */
bool grants_own_key(struct store *store, const char *dir, struct key *key, struct error *err);
/* A name has one key at a time. The secret is not kept. */
bool grants_add(const char *dir, const char *name, const char *role, struct key *key, struct error *err);
bool grants_revoke(const char *dir, const char *name, struct error *err);
/* Fills in the name and the role. */
bool grants_find(struct store *store, const char *public_key, struct key *key);
