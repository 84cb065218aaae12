/* A digest of a database's schema and rows, to compare one node with another, or with its own past. */
#pragma once

#include "agent/db/db.h"

struct table_digest {
    const char *name;   /* quoted, ready for SQL */
    const char *schema; /* its columns and indexes */
    uint64_t rows;
    uint64_t hash; /* of the rows, in any order */
};

struct contents {
    struct table_digest *tables;
    size_t n_tables;
};

/* Reads every table that replication and backups carry. Nobody may write meanwhile. Changes the session's settings. */
bool contents_read(struct db *db, uint32_t limit_ms, struct arena *arena, struct contents *contents, struct error *err);
/* NULL if they are equal; otherwise one line about the first table that differs. */
const char *contents_difference(const struct contents *expected, const struct contents *actual, struct arena *arena);
