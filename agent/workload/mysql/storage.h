/* Actions on InnoDB's tablespaces and encryption. They apply to no other flavor. */
#pragma once

#include "agent/workload/module.h"

bool general_tablespace(struct plan *plan);
bool undo_tablespace(struct plan *plan);
bool encrypt_table(struct plan *plan);
bool rotate_key(struct plan *plan);
