/* The trials' results, as they are stored for the JSON report. */
#pragma once

#include <stdio.h>

#include "coordinator/store.h"

/* A JSON object a line, with commas between them. */
void results_print(struct store *store, uint64_t sweep, FILE *out);
