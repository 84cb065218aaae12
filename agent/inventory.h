/* An agent's installs: which there are, which build each is, and whether it works. */
#pragma once

#include "agent/node/host.h"
#include "proto/fleet.pb-c.h"

struct inventory_options {
    struct trial_host host; /* with the installs that were named */
    const char *name;       /* the agent's, or "" */
    const char *folder;     /* each install in it is used too, as it comes and goes; or NULL */
    const char *try_folder; /* where each build boots once before it is offered; NULL: they are not tried */
};

struct inventory *inventory_new(const struct inventory_options *options);
void inventory_free(struct inventory *inventory);

/* Looks for new builds now and then, and tries them one at a time. */
void inventory_advance(struct inventory *inventory);
/* Readable when `inventory_attend` is due. -1 while nothing is being tried. */
int inventory_fd(const struct inventory *inventory);
void inventory_attend(struct inventory *inventory);
/* Whether every build has been tried. */
bool inventory_settled(const struct inventory *inventory);
/* Reads an install's build again. False if it is not, or no longer, what the coordinator was told. */
bool inventory_confirm(struct inventory *inventory, const char *install);

/* With the installs that work. It lives until the next call of those above. */
const struct trial_host *inventory_host(const struct inventory *inventory);
/* Changes when the description does. */
uint64_t inventory_stamp(const struct inventory *inventory);
Host *inventory_describe(const struct inventory *inventory, struct arena *arena);
Fit *inventory_fit(const struct inventory *inventory, const Offer *offer, struct arena *arena);
