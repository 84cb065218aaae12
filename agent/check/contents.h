/* A digest of a database's schema and rows, to compare one node with another, or with its own past. */
#pragma once

#include "agent/db/db.h"

struct table_digest {
    const char *name;   /* quoted, ready for SQL */
    const char *schema; /* its columns and indexes, a line each */
    const char *query;  /* returns its rows */
    uint64_t rows;
    uint64_t hash; /* of the rows, in any order */
};

struct contents {
    struct table_digest *tables;
    size_t n_tables;
    /* After a failure to read: the statement at fault, and its result, which lives until the next statement. */
    const char *failed_sql;
    const struct db_result *failure;
};

/* Reads every table that replication and backups carry. Nobody may write meanwhile. Changes the session's settings. */
bool contents_read(struct db *db, uint32_t limit_ms, struct arena *arena, struct contents *contents, struct error *err);
/* NULL if there is no such table. */
const struct table_digest *contents_table(const struct contents *contents, const char *name);

enum mismatch { NO_MISMATCH, TABLE_MISSING, TABLE_EXTRA, SCHEMA_DIFFERS, ROWS_DIFFER };

/* Sets `name` to the first table that differs. */
enum mismatch contents_compare(const struct contents *expected, const struct contents *actual, const char **name);
/* NULL if they are equal; otherwise one line about the first table that differs. */
const char *contents_difference(const struct contents *expected, const struct contents *actual, struct arena *arena);
