/* Smaller versions of a case. A draft shares all that it did not change with the case that it came from, so nothing is
 * edited in place before one of these functions has copied it. An operation's `started` names it across drafts. */
#pragma once

#include <stdbool.h>

#include "agent/vars/setting.h"
#include "common/arena.h"
#include "proto/case.pb-c.h"

/* Makes a case that was read from a file fit for the functions here. False if it lacks something that they need. */
bool draft_prepare(Case *recorded, struct arena *arena);

/* With a list of operations of its own. */
Case *draft_copy(const Case *base, struct arena *arena);
/* Gives the draft its own deep copy of its spec and rolls. */
void draft_own_head(Case *draft, struct arena *arena);
/* Gives it its own copy of an operation's fields, but not of what they point to. */
Operation *draft_own_operation(Case *draft, size_t index, struct arena *arena);

/* The operations for which `keep` is set, less the transactions that are then empty. */
Case *draft_keep(const Case *base, const bool *keep, struct arena *arena);
/* Numbers the operations so that each ends before the next starts. `fault` is the index of the one at fault. */
void draft_renumber(Case *draft, size_t fault, struct arena *arena);
/* Without the node, the steps that name it, and the operations on it. NULL for a node that replicates none. */
Case *draft_without_node(const Case *base, size_t node, struct arena *arena);
/* Puts toggles before the draft's first operation. */
void draft_prepend_toggles(Case *draft, Mechanism mechanism, struct settings settings, struct arena *arena);
/* Everything on the first node, which gets the settings of `node`. The draft has no steps. */
void draft_one_node(Case *draft, const char *node, struct arena *arena);

/* The index of the operation that saw the case's finding, or the number of operations if none is known. */
size_t draft_fault(const Case *draft);
size_t draft_connections(const Case *draft);
bool draft_has_steps(const Case *draft);
/* What the scenario, the nodes, --set and the rolls give to `node`, or to any if that is NULL, in that order. */
struct settings draft_startup_settings(const Case *draft, const NodeSpec *node, struct arena *arena);

enum { RELOAD_PAUSE_MS = 100 };

struct action {
    size_t first, last; /* indices; other workers' operations may lie between */
    bool failed;        /* one of its statements did */
};

struct actions {
    struct action *items;
    size_t n_items;
    size_t *of; /* each operation's action */
};

struct actions draft_actions(const Case *draft, struct arena *arena);

/* Whether it seems to leave the database as it was. Only guesses may rest on this. */
bool operation_reads(const Operation *operation);
/* Whether it only begins, ends or marks a transaction. */
bool operation_is_frame(const Operation *operation);
/* Whether it makes or loads an epoch's tables. */
bool operation_is_housekeeping(const Operation *operation);
bool operation_failed(const Operation *operation);
/* A toggle that outlives its connection. */
bool operation_is_server_wide(const Operation *operation);
/* A new statement on the connection of `beside`. */
Operation *operation_beside(const Operation *beside, const char *sql, Control control, struct arena *arena);
