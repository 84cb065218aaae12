/* Multisets of rows, compared by their exact bytes. */
#pragma once

#include "agent/db/db.h"

struct hashed_row {
    uint64_t hash;
    const char *text;
};

struct row_set {
    struct hashed_row *rows;
    size_t n_rows;
};

/* A row as one line of bounded length. */
char *row_text(const struct db_row *row, struct arena *arena);
/* The sum of these over a multiset is its digest. */
uint64_t row_hash(const struct db_row *row);

void row_set_add(struct row_set *set, const struct db_row *row, struct arena *arena);

struct row_collector {
    struct row_set set;
    struct arena *arena;
};

/* `row_set_add` for a reader, whose context is a `struct row_collector`. */
void row_collect(void *collector, const struct db_row *row);

/* For evidence: the size of `set`, and its first rows that `other` lacks. Reorders both. */
const char *row_set_lacking(struct row_set *set, struct row_set *other, struct arena *arena);
