/* The SQL that the executor sends of its own accord, for each flavor. */
#pragma once

#include "agent/db/db.h"

/* What a session's statement is waiting for. */
enum session_wait { WAITS_FOR_NOTHING, WAITS_FOR_LOCK, WAITS_FOR_REPLICA };

struct named_query {
    const char *name;
    const char *sql;
};

/* Lists end with NULL. */
struct phrases {
    Flavor flavor;
    const char *greeting; /* the first statement of every connection, or NULL */

    bool error_aborts; /* any error spoils the whole transaction */
    bool undoes_all;   /* a rollback undoes DDL and settings too */
    /* Open a transaction in which every statement sees the same rows. */
    const char *const *open_for_reads;
    const char *const *open_for_writes;

    /* Two-phase commit. The formats take the quoted id. */
    const char *const *abandon_formats; /* for a transaction that was begun under its id; NULL if none is */
    const char *rollback_prepared_format;
    const char *list_prepared; /* the id is the last column */

    const char *list_names;           /* of tables, views, columns, indexes, constraints, triggers and partitions */
    const char *list_invalid_indexes; /* that no build is at work on, by name and quoted path; NULL if there are none */

    enum session_wait (*wait_of)(struct db *db, uint64_t session_id, uint32_t limit_ms);
    /* Whether the session seems to be in a deadlock that the server cannot see. */
    bool (*in_hidden_deadlock)(struct db *db, uint64_t session_id, uint32_t limit_ms);
    const struct named_query *inspections; /* activity and locks. One that a server lacks is left out */
};

const struct phrases *phrases_of(const ServerInfo *server);

extern const struct phrases postgres_phrases, mysql_phrases, mariadb_phrases;
