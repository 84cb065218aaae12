/* After catch-up, each replica has its primary's schema and rows. */
#pragma once

#include "agent/check/watch_state.h"

void replicas_check(const struct round *round);
