/* Trials' event lines: each trial's events.log, and the latest of all for watchers. A watcher only holds a cursor, so a
 * slow one costs nothing. */
#pragma once

#include "coordinator/scheduler/scheduler.h"

struct feed *feed_new(const char *dir);
void feed_free(struct feed *feed);

bool feed_add(struct feed *feed, const struct trial_lines *lines, struct error *err);
/* What was added since the last call is shown to watchers, or dropped. */
void feed_settle(struct feed *feed, bool committed);

/* The cursor of one who has seen everything. */
uint64_t feed_end(const struct feed *feed);
/* Fills in the answer's text, cursor and `skipped`. */
void feed_read(const struct feed *feed, const WatchRequest *request, Answer *answer, struct arena *arena);
