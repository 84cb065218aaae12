/* The ways in which a case shrinks. Each tries drafts of the search's best, until it has none left or time is up. */
#pragma once

#include "agent/reduce/search.h"

/* Looks for a draft that shows the failure at all: the smallest likely ones first, and the whole case last. */
bool guess_first_draft(struct search *search);
void guess_one_connection(struct search *search);

/* Operations that failed, were skipped or came after the fault, and those that concern other objects. */
void shrink_bystanders(struct search *search);
void shrink_steps(struct search *search);
void shrink_workers(struct search *search);
void shrink_session_toggles(struct search *search);
void shrink_server_toggles(struct search *search);
void shrink_actions(struct search *search);
void shrink_statements(struct search *search);
/* BEGIN and COMMIT, savepoints and pauses. */
void shrink_transactions(struct search *search);

void shrink_nodes(struct search *search);
/* Every rolled setting at once. */
void shrink_whole_roll(struct search *search);
/* Startup settings, wherever they come from, and set-up SQL. */
void shrink_configuration(struct search *search);
/* Turns what is left of them into statements where the server allows, so that a script can carry them. */
void shrink_mechanisms(struct search *search);

/* A comparison's sides and their settings. */
void shrink_sides(struct search *search);
void shrink_fault_tree(struct search *search);
void shrink_other_trees(struct search *search);
/* Columns, and whatever else is named in several statements. */
void shrink_objects(struct search *search);

/* All of the above, until none gains. Calls `save` whenever the search's confirmed case is a new one. True if it
 * finished within the budget. */
bool shrink(struct search *search, void (*save)(const struct search *search, void *data), void *data);
