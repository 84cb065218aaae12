/* What reading settings back needs from a history, and how it compares. */
#pragma once

#include "agent/vars/history.h"

struct expectation {
    const char *node;
    const char **values; /* it must have one of these */
    size_t n_values;
    SettingChange *newest; /* NULL if any value may hold: none was set, or a change is under way */
    bool before_boot;      /* `newest` was set before the node last started */
};

/* Take a mark before reading from the server. A variable that changes after it gets no verdict. */
size_t history_mark(struct history *history);
struct expectation history_expect(struct history *history, const char *name, size_t mark, struct arena *arena);
/* Ends a pending reload if the value was as expected. If not, nothing is expected of it until it is set again. */
void history_observed(struct history *history, const char *name, size_t mark, bool as_expected, uint64_t now);

/* Whether the variable has `value`, allowing for the server's rounding. */
bool readback_matches(Flavor flavor, const ProbedVariable *variable, const char *value);
