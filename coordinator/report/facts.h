/* A report's contents in words, for the formats that people read. */
#pragma once

#include "coordinator/report/model.h"

struct fact {
    const char *label, *text;
};

struct facts {
    struct fact *items;
    size_t n_items;
};

/* The first column names a row, and the next `n_numeric` hold numbers. */
struct table {
    const char *const *headings;
    size_t n_columns, n_numeric;
    const char **cells; /* row by row */
    size_t n_cells;
};

/* Such as "2 new failures, 1 known". */
const char *sweep_headline(const struct report *report);
struct facts sweep_facts(const struct report *report);
/* Why trials gave no verdict. */
struct facts setback_facts(const struct report *report);

/* Such as "new, came back". */
const char *failure_status(const struct failure *failure, struct arena *arena);
struct facts failure_facts(const struct report *report, const struct failure *failure);
/* Blocks of text: the reproducer, the evidence, and with `settings` each node's. */
struct facts failure_exhibits(const struct failure *failure, bool settings, struct arena *arena);
/* False for what the reproducer says better, such as the statement and its answers. */
bool exhibit_adds(const struct failure *failure, const char *label);
/* NULL without a bundle. */
const char *failure_replay_command(const struct report *report, const struct failure *failure);

void table_add(struct table *table, const char *text, struct arena *arena);
struct table stats_table(const struct report *report, bool by_worker);
struct table errors_table(const struct report *report);
struct table values_table(const struct report *report);
/* The upper edge of the latency bucket that holds this share of the statements; 0 with none. */
uint64_t latency_us(const ActionStats *stats, double share);

/* 1,234,567 */
const char *number_text(uint64_t number, struct arena *arena);
/* "1 trial", "2 trials" */
const char *count_text(uint64_t count, const char *noun, struct arena *arena);
const char *percent_text(uint64_t part, uint64_t whole, struct arena *arena);
/* Valid UTF-8, with no control character but newlines and tabs: safe for a terminal and for XML. */
char *printable(const char *text, struct arena *arena);
