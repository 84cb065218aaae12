/* What a reduced case comes to: its finding, and a script that a person or the stock client can follow. */
#pragma once

#include "common/arena.h"
#include "proto/reduce.pb-c.h"

/* Fills all but the replay rate and `finished`. The result may point into `reduced`. */
Reduction *repro_describe(const Case *reduced, struct arena *arena);
