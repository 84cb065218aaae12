/* Runs recorded operations in their recorded order, each on its worker's connection. */
#pragma once

#include "agent/executor/execution.h"

struct replayer *replayer_new(struct execution *execution);
void replayer_free(struct replayer *replayer);

/* As `executor_replay`. */
void replayer_play(struct replayer *replayer, Case *recorded, void (*run_step)(void *context, const Step *step),
                   void *context);
