/* DDL on what a worker owns: private tables and views, and its objects on any table. */
#pragma once

#include "agent/workload/query/query.h"

bool owned_create_table(struct plan *plan);
bool owned_create_view(struct plan *plan);
bool owned_drop_table(struct plan *plan);
bool owned_rename_table(struct plan *plan);
bool owned_temporary_table(struct plan *plan);
/* The exception: tables that anyone may drop, rename and make again. */
bool volatile_table(struct plan *plan);

bool owned_alter_table(struct plan *plan);
bool owned_create_index(struct plan *plan);
bool owned_drop_index(struct plan *plan);
bool owned_trigger(struct plan *plan);
bool owned_partition(struct plan *plan);
/* Reads or writes one of the worker's own columns. */
bool owned_use_column(struct plan *plan);
