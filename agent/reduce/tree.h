/* Edits of an operation's syntax trees, which are spans of its statements' text. See `Part` in proto/case.proto. */
#pragma once

#include <stdbool.h>

#include "common/arena.h"
#include "proto/case.pb-c.h"

struct statements {
    Statement **items;
    size_t n_items;
};

/* The operation's own statement, or those of its comparison's sides. */
struct statements tree_statements(const Operation *operation, struct arena *arena);

/* Puts each statement's parts in preorder, and leaves out those that are no spans of its text. */
void tree_normalize(Operation *operation, struct arena *arena);

/* A part, where it first occurs in its operation. */
struct place {
    const Statement *statement; /* NULL if there is none */
    size_t index;
};

struct place tree_find(const Operation *operation, uint32_t id, struct arena *arena);
/* The index after the last part inside the one at `index`. */
size_t tree_end(const Statement *statement, size_t index);
bool tree_is_simplest(const Statement *statement, const Part *part);
/* Adds the features of the operation's parts, but for those that are there only because something has to be. */
void tree_add_features(const Operation *operation, Finding *finding, struct arena *arena);

/* These change every part with the given id, in an operation that is the caller's own deep copy. They return false if
 * the edit does not apply, and may then have done some of it. */
bool tree_cut(Operation *operation, uint32_t id, struct arena *arena);
/* The part keeps only its place in the tree and its `count`. */
bool tree_replace(Operation *operation, uint32_t id, const char *text, struct arena *arena);
/* Puts the part `inner` in the place of the part around it. */
bool tree_hoist(Operation *operation, uint32_t id, uint32_t inner, struct arena *arena);

/* Cuts every part that names `object` and can be cut. Says whether there was one. */
bool tree_cut_object(Operation *operation, const char *object, struct arena *arena);
