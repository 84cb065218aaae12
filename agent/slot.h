/* The process in an agent's slot. It is this program started afresh, so it has nothing of the agent's memory. */
#pragma once

#include "agent/keeper.h"
#include "agent/node/host.h"
#include "proto/slot.pb-c.h"

/* In a lease's state folder. */
#define SLOT_ASSIGNMENT "assignment"
#define SLOT_SPOOL "spool"
/* In a task's `folder`. */
#define SLOT_DOWNLOAD "download"

enum { SLOT_FORMAT = 1 };

/* The `folder` is left for the caller to set. */
Assignment *slot_assignment(const Lease *lease, const struct trial_host *host, struct arena *arena);
/* NULL if it is missing, damaged or of another format. */
Assignment *slot_read_assignment(const char *state_folder, struct arena *arena, struct error *err);

/* Starts `squall slot`. A byte comes on the lifeline when the spool has grown. */
bool slot_start(const char *state_folder, struct keeper *keeper, struct error *err);
/* Why the process ended with this status, or NULL if it ended well or was killed from outside. */
const char *slot_trouble(int status, struct arena *arena);

/* What `squall slot` does. Returns its exit status. */
int slot_main(const char *state_folder, struct error *err);
