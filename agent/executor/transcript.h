/* The statements that an operation stands for, as they are sent and as a reproducer prints them. */
#pragma once

#include "agent/executor/phrases.h"
#include "agent/vars/setting.h"
#include "proto/case.pb-c.h"

struct line {
    const char *sql;
    uint32_t position; /* in the worker's plan; 0 for what the executor adds */
};

struct lines {
    struct line *items;
    size_t n_items;
};

/* All that is sent for a statement, a toggle or a comparison when nothing fails. */
struct lines transcript_of(const ServerInfo *server, const Operation *operation, struct arena *arena);

void lines_add(struct lines *lines, const char *sql, uint32_t position, struct arena *arena);

/* A comparison is an opening, its sides and a closing. `pins` hold for all of it. These append to `lines`. */
void transcript_opening(struct lines *lines, const struct phrases *phrases, const Comparison *comparison,
                        struct settings pins, struct arena *arena);
void transcript_closing(struct lines *lines, const struct phrases *phrases, struct settings pins, struct arena *arena);
/* A side is a question, which ends with its query, and a clean-up. `position` is that of the side's first statement,
 * or 0. `failed` says that the question was cut short, and then `settings` are those that were set. */
void transcript_question(struct lines *lines, const struct phrases *phrases, const Side *side, struct settings settings,
                         uint32_t position, struct arena *arena);
void transcript_cleanup(struct lines *lines, const struct phrases *phrases, const Comparison *comparison,
                        const Side *side, struct settings settings, uint32_t position, bool failed,
                        struct arena *arena);

/* Ends a transaction that `begin` opened, which may be NULL. Each line is sent whatever became of the one before. */
struct lines transcript_rollback(const struct phrases *phrases, const Operation *begin, struct arena *arena);

/* Whether the first word of `sql` is one of `words`, which end with NULL. */
bool sql_begins_with(const char *sql, const char *const *words);
/* Adds the features that the statement's parts name, each once and sorted. The texts are copied. */
void statement_add_features(const Statement *statement, Finding *finding, struct arena *arena);
