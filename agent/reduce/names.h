/* Which operations of a case have to do with which objects, going by the words of their SQL. */
#pragma once

#include <stdbool.h>

#include "common/arena.h"
#include "proto/case.pb-c.h"

bool text_has_word(const char *text, const char *word);
bool operation_mentions(const Operation *operation, const char *name, struct arena *arena);

/* For each operation, whether it can matter to the objects that the case's finding is about: those that the operation
 * at `fault` and the finding name. Queries do not, and operations that name no object do.
 * `with_sources` adds whatever the writes to those objects read. */
bool *names_related(const Case *draft, size_t fault, bool with_sources, struct arena *arena);

/* For each operation, the first table that it names, or else that its action names. A table is given as the index of
 * the operation that makes it, and none as the number of operations. */
size_t *names_tables(const Case *draft, struct arena *arena);
