/* The settings and rewrite checks: in one snapshot, every side of a comparison gives the rows that the first gives. */
#pragma once

#include "agent/executor/session.h"

/* Runs `operation->comparison` on a connected session with no transaction open, and reports what it finds. Returns
 * "ok", or the result of the first statement that failed. */
const char *comparison_run(struct session *session, const Operation *operation);
