/* Makes, checks and tears down the epochs' schemas. All of it runs while no worker does. */
#pragma once

#include "agent/executor/session.h"

/* The actions of an epoch's own scripts, by which a replay knows them. */
#define ACTION_SCHEMA "schema"
#define ACTION_LOAD "load"
#define ACTION_VERIFY "verify"
#define ACTION_TEARDOWN "teardown"

struct epochs *epochs_new(struct execution *execution);
void epochs_free(struct epochs *epochs);

/* NULL before the first. */
struct epoch *epochs_current(const struct epochs *epochs);
/* Whether the nodes that hold a schema of their own run. */
bool epochs_can_turn(const struct execution *execution);
/* Checks and tears down the current epoch, if there is one, and makes the next. */
void epochs_turn(struct epochs *epochs);
/* Lets the replicas that lack the epoch's schema catch up, if they are linked. */
void epochs_spread(struct epochs *epochs);
/* Whether the node at this place has the epoch's schema. */
bool epochs_reached(const struct epochs *epochs, const char *place);
/* `name` may be "all". */
void epochs_check(struct epochs *epochs, const char *name);

/* A replay uses these too. */

/* Runs a check over the whole database, on every node. `primary` is a housekeeping session there. */
void epochs_run_check(struct session *primary, const char *name);
/* Whether the replica now has all that the primary has. */
bool epochs_catch_up(struct execution *execution, struct node *replica);
/* Reads every running node's settings back. */
void epochs_check_settings(struct execution *execution);
