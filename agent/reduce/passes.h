/* The ways in which a case shrinks. Each tries drafts of the search's best, until it has none left or time is up. */
#pragma once

#include "agent/reduce/search.h"

/* Looks for a draft that shows the failure at all: the smallest likely ones first, and the whole case last. */
bool guess_first_draft(struct search *search);
/* Turns a race into a strict order. */
void guess_steady_timing(struct search *search);
void guess_one_connection(struct search *search);

/* Operations that failed, were skipped or came after the fault, and those that concern other objects. */
void shrink_bystanders(struct search *search);
/* A race needs only the moments before it, and damage may be done long before it is seen. */
void shrink_span(struct search *search);
enum { SHORTEST_SPAN = 40, SPAN_GROWTH = 5 };
/* With only the first or the latest `count` actions, beside those that define and load tables. NULL if that is most. */
const Case *draft_span(const Case *base, size_t count, bool latest, struct arena *arena);
/* All that is done to a table at once. */
void shrink_tables(struct search *search);
void shrink_steps(struct search *search);
void shrink_workers(struct search *search);
/* Every toggle at once, or else every server-wide one. */
void shrink_all_toggles(struct search *search);
void shrink_toggles(struct search *search);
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
