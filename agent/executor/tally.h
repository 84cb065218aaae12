/* One worker's counts, by action. It belongs to one thread at a time. */
#pragma once

#include "common/arena.h"
#include "proto/record.pb-c.h"

struct tally *tally_new(const char *worker);
void tally_free(struct tally *tally);

/* `result` is "ok", an error code or "unknown". */
void tally_add(struct tally *tally, const char *action, const char *result, uint64_t rows, uint64_t microseconds);
void tally_add_verdict(struct tally *tally, const char *check);
/* Appends copies of the actions' counts to `stats`, and adds the verdicts to its own. */
void tally_report(const struct tally *tally, Stats *stats, struct arena *arena);
