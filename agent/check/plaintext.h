/* The files of an encrypted table do not hold its rows in the clear. */
#pragma once

#include "agent/check/watch_state.h"

void plaintext_check(const struct round *round);
