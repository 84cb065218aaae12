/* The answer to a query, as far as a comparison needs it. Values count, not their spelling: 1.0 is 1.00. */
#pragma once

#include "agent/db/db.h"

struct query_answer {
    bool ordered;
    uint64_t n_rows;
    uint64_t digest;
    GString *row;         /* the one being read */
    GHashTable *distinct; /* for evidence; NULL unless `query_answer_keep_rows` was called */
    GString *first_rows;
};

void query_answer_init(struct query_answer *answer, bool ordered);
void query_answer_clear(struct query_answer *answer);
/* Before the first row. Keeps a bounded number of them, shortened. */
void query_answer_keep_rows(struct query_answer *answer);

/* A `db_reader`'s row function, whose context is the answer. */
void query_answer_add_row(void *answer, const struct db_row *row);
/* Adds the row that a query would give for this count. */
void query_answer_add_count(struct query_answer *answer, uint64_t count);

bool query_answers_equal(const struct query_answer *a, const struct query_answer *b);

/* For answers that keep their rows: the number of rows and the first few, and some that `a` has more often than `b`
 * (NULL if there are none, or too many rows to tell). */
char *query_answer_describe(const struct query_answer *answer, struct arena *arena);
char *query_answer_surplus(const struct query_answer *a, const struct query_answer *b, struct arena *arena);
