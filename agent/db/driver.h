/* What a flavor's client library is asked to do. */
#pragma once

#include "agent/db/db.h"

/* An answer as it is read. */
struct answer {
    struct db_result *result; /* starts out as a success */
    struct arena *arena;
    const struct db_reader *reader;
};

struct db_driver {
    /* Called once in a process, before anything else. */
    void (*initialize)(void);
    void *(*connect)(const struct db_address *address, unsigned limit_s, struct error *err);
    void (*close)(void *link);
    int (*socket)(void *link);
    uint64_t (*session_id)(void *link);
    bool (*in_transaction)(void *link);
    /* Blocks until the answer is complete or the socket is shut down. */
    void (*run)(void *link, const char *sql, struct answer *answer);

    bool process_per_session;
    const char *cancel_format; /* these take a session id as a string */
    const char *terminate_format;
    char name_quote;
    /* Writes a literal for text that has a backslash or a line break. */
    void (*quote_awkward)(GString *out, const char *text);
};

extern const struct db_driver postgres_driver, mysql_driver;

void answer_statement_done(struct answer *answer, uint64_t matched);
/* A copy of `text`, which may be NULL, on one line and in valid UTF-8. */
const char *answer_line(struct arena *arena, const char *text);
