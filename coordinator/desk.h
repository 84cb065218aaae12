/* Answers operators' requests. */
#pragma once

#include "coordinator/feed.h"

/* Whether it needs a transaction. */
bool desk_writes(const Request *request);

struct desk *desk_new(const char *dir, const struct feed *feed);
void desk_free(struct desk *desk);

/* NULL if the answer has to wait. */
Answer *desk_answer(struct desk *desk, struct scheduler *scheduler, const struct route *route, const Request *request,
                    struct arena *arena);
/* An answer that has waited and is now due, or NULL. */
Answer *desk_next_due(struct desk *desk, struct scheduler *scheduler, struct route *route, struct arena *arena);
