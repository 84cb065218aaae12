/* A writer for each format. */
#pragma once

#include <stdio.h>

#include "coordinator/report/facts.h"
#include "coordinator/report/json_text.h"

void write_text(const struct report *report, FILE *out);
void write_json(const struct report *report, FILE *out);
void write_junit(const struct report *report, FILE *out);
void write_html(const struct report *report, FILE *out);
void write_csv(const struct report *report, FILE *out);
void write_rules(const struct report *report, FILE *out);
void write_bug(const struct report *report, FILE *out);

/* A failure's facts and exhibits as text: in full, or the few lines that matter most. */
void write_failure_text(const struct report *report, const struct failure *failure, bool full, FILE *out);
void write_facts_text(struct facts facts, const char *indent, FILE *out);
json_t *failure_json(const struct report *report, const struct failure *failure);

/* Returns how many failures in the state `new` only `newer` has. */
uint64_t write_comparison(const struct report *older, const struct report *newer, bool as_json, FILE *out);
