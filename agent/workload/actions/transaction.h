/* Actions that group the others' statements. */
#pragma once

#include "agent/workload/module.h"

bool transaction_plain(struct plan *plan);
bool transaction_two_phase(struct plan *plan);
bool transaction_held(struct plan *plan);
bool transaction_with_ddl(struct plan *plan);
